// The shapes of requests and results. `memmoat server openapi` describes every field.

export type Trust = "user" | "agent" | "untrusted";
export type State = "active" | "superseded" | "quarantined" | "rolled_back";

export interface RememberOptions {
  namespace?: string;
  key?: string;
  value?: unknown;
  tags?: string[];
  supersedes?: string;
  shared?: boolean;
  pinned?: boolean;
  time?: Date;
  expires?: Date;
}

export interface RecallOptions {
  namespace?: string;
  below?: boolean;
  tags?: string[];
  trust?: Trust;
  filter?: Record<string, unknown>;
  limit?: number;
  offset?: number;
  budget?: number;
}

export interface Memory {
  id: string;
  text: string;
  trust: Trust;
  state: State;
  provenance: { agent: string; session: string; reads: number; origin: string };
  created: string;
  written: string;
  value?: unknown;
  namespace?: string;
  key?: string;
  tags?: string[];
}

export interface Recalled {
  /** The hits in their fence: this is what belongs in a prompt. */
  text: string;
  hits: (Memory & { score: number })[];
}

export interface Remembered {
  id: string;
  trust: Trust;
  state: State;
  message: string;
  redacted?: string[];
}

export type Verdict = { decision: "pass" } | { decision: "hold" | "block"; message: string; gate?: { id: string } };

/** A tool, as its model is told of it. */
export interface ToolDefinition {
  name: string;
  description?: string;
  inputSchema?: Record<string, unknown>;
}

/** The server refused a request, or could not be reached (code "unavailable"). */
export class MemmoatError extends Error {
  override name = "MemmoatError";
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
