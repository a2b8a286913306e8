// Client for memmoat, a firewall for AI-agent memory. The server decides everything.
import { MemmoatError } from "./types.js";
import type { RecallOptions, Recalled, Remembered, RememberOptions, ToolDefinition, Verdict } from "./types.js";

export * from "./types.js";

const timeoutMs = 60_000;
const maxWaitMs = 600_000; // the server waits no longer

export interface ClientOptions {
  /** Default: MEMMOAT_SERVER, or http://127.0.0.1:7437. */
  url?: string;
  /** Default: MEMMOAT_TOKEN. */
  token?: string;
  /** One of the token's own sessions. Needs the orchestrate scope. */
  session?: string;
}

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

// JSON.stringify alone throws at a bigint, and hides all that a Map or a Set holds.
const toJSON = (value: unknown): string | undefined =>
  JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? String(part) : part instanceof Map || part instanceof Set ? [...part] : part));

// The text of an iterator or a stream would come later, and never pass through Read.
const isLazy = (result: unknown): boolean => result instanceof Iterator || result instanceof Response || Symbol.asyncIterator in Object(result);

const crossesNetworkUnencrypted = ({ protocol, hostname }: URL): boolean => protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

/** A connection to `memmoat server`. */
export class Client {
  readonly #base: string;
  readonly #headers: Record<string, string> = { "Content-Type": "application/json" };

  constructor({ url = process.env.MEMMOAT_SERVER, token = process.env.MEMMOAT_TOKEN, session }: ClientOptions = {}) {
    [url, token] = [url?.trim() || "http://127.0.0.1:7437", token?.trim()];
    if (!/^https?:\/\//i.test(url)) throw new TypeError("the server's address must be an http or https URL");
    if (crossesNetworkUnencrypted(new URL(url)) && !/^(on|true|1)$/i.test(process.env.MEMMOAT_PLAINTEXT ?? "")) {
      throw new TypeError("the token would cross the network unencrypted: use https, or set MEMMOAT_PLAINTEXT=on");
    }
    // fetch would refuse the header, and quote it in a message for the model.
    if (token && /[^!-~]/.test(token)) throw new TypeError("the token holds a space or a character that no token has");
    this.#base = `${url.replace(/\/$/, "")}/v1/`;
    if (token) this.#headers.Authorization = `Bearer ${token}`;
    if (session) this.#headers["Memmoat-Session"] = session.replace(/[^ -~]+/g, encodeURIComponent); // a header is ASCII
  }

  /** Runs any operation of the API, such as "memory/list". */
  async invoke<Result>(operation: string, request: object = {}, waitMs = 0): Promise<Result> {
    let response: Response, body: unknown;
    try {
      const signal = AbortSignal.timeout(timeoutMs + waitMs);
      response = await fetch(this.#base + operation, { method: "POST", headers: this.#headers, body: toJSON(request), redirect: "error", signal });
      body = await response.json();
    } catch (cause) {
      const reason = messageOf((cause as Error).cause ?? cause); // fetch's own is "fetch failed"
      throw new MemmoatError("unavailable", `cannot reach memmoat at ${this.#base}: ${reason}`, { cause });
    }
    if (response.ok) return body as Result;
    const { code = "unavailable", message = `status ${response.status}` } = body as { code?: string; message?: string };
    throw new MemmoatError(code, message);
  }

  remember(text: string, options: RememberOptions = {}): Promise<Remembered> {
    return this.invoke("memory/remember", { text, ...options });
  }

  recall(query: string, options: RecallOptions = {}): Promise<Recalled> {
    return this.invoke("memory/recall", { query, ...options });
  }

  async forget(id: string): Promise<void> {
    await this.invoke("memory/forget", { id });
  }

  /** Gives the person's request. Its addresses vouch if nothing untrusted has been read yet. */
  async setGoal(goal: string): Promise<void> {
    await this.invoke("session/goal", { goal });
  }

  /**
   * Puts a tool behind the firewall. A call that is held waits `waitMs` for the person.
   * If it does not run, its result is a message for the model. Only the first
   * parameter is the model's; frameworks pass their own context in the rest.
   */
  guard<Input extends object, Rest extends unknown[], Output>(
    definition: ToolDefinition,
    tool: (input: Input, ...rest: Rest) => Output,
    { waitMs = 0 }: { waitMs?: number } = {},
  ): (input: Input, ...rest: Rest) => Promise<Awaited<Output> | string> {
    const { name, description, inputSchema } = definition;
    return async (input, ...rest): Promise<Awaited<Output> | string> => {
      const call = { tool: name, definition: { name, description, inputSchema }, arguments: input };
      const refusal = await this.#refusal(call, Math.round(Math.min(waitMs, maxWaitMs)));
      if (refusal) return refusal;
      let result: Awaited<Output>;
      try {
        result = await tool(input, ...rest);
      } catch (error) {
        await this.invoke("read", { ...call, parts: [{ text: messageOf(error), prose: true }] }); // it reaches the model too
        throw error;
      }
      if (isLazy(result)) throw new TypeError(`${name} must return its whole result`);
      const text = typeof result === "string" ? result : (toJSON(result) ?? "");
      const { warning, withhold } = await this.invoke<{ warning?: string; withhold?: boolean }>("read", { ...call, parts: [{ text }] });
      if (!warning) return result;
      return withhold ? warning : `${warning}\n\n${text}`;
    };
  }

  async #refusal(call: object, waitMs: number): Promise<string | undefined> {
    try {
      let verdict = await this.invoke<Verdict>("call", call);
      if (verdict.decision === "hold" && verdict.gate && waitMs > 0) {
        const { state } = await this.invoke<{ state: string }>("gates/await", { id: verdict.gate.id, milliseconds: waitMs }, waitMs);
        if (state === "approved" || state === "denied") verdict = await this.invoke<Verdict>("call", call);
      }
      return verdict.decision === "pass" ? undefined : verdict.message || "memmoat gave no decision, so this call did not run";
    } catch (error) {
      return `memmoat could not judge this call, so it did not run: ${messageOf(error)}`;
    }
  }
}
