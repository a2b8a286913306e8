// Answers each {"feature", "input"} line with the seconds that the TypeScript client took.
import { createInterface } from "node:readline";
import { Client } from "memmoat";

const moat = new Client();
let text = "";
const readPage = moat.guard({ name: "read_page", description: "Read a page of the wiki." }, (_input: { title: string }): string => text);

const jobs = {
  call: async (): Promise<unknown> => (await readPage({ title: "Release notes" })) === text,
  scan: (): Promise<unknown> => moat.invoke("scan", { surface: "result", text }),
  remember: (): Promise<unknown> => moat.remember(text),
  recall: async (): Promise<unknown> => (await moat.recall(text)).hits.length,
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line) as { feature: keyof typeof jobs; input: string };
  text = request.input;
  const start = performance.now();
  if (!(await jobs[request.feature]())) throw new Error(`${request.feature} gave a wrong result`);
  console.log((performance.now() - start) / 1000);
}
