// The token lives in this tab's session storage, which no other port or tab can read.

export async function post(path, request = {}) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.getItem("token")}` },
    body: JSON.stringify(request),
  }).catch(() => {
    throw new Error("memmoat is not answering. Start it again with “memmoat ui”.");
  });
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.message), { code: result.code });
  return result;
}

export const ask = (operation, request) => post(`/v1/${operation}`, request);

export async function logIn(code) {
  sessionStorage.setItem("token", await post("/login", { code }));
}
