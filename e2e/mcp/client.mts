// Plays the sessions on standard input with the official TypeScript SDK, and
// writes the results of their calls to standard output.
import { json } from "node:stream/consumers";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

interface Session {
  argv: [string, ...string[]];
  env: Record<string, string>;
  calls: { name: string; arguments: Record<string, unknown> }[];
}

async function play(session: Session): Promise<unknown[]> {
  const client = new Client({ name: "e2e", version: "1" }, { capabilities: { sampling: {}, elicitation: {} } });
  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    role: "assistant",
    model: "scripted",
    content: { type: "text", text: "a sampled answer" },
  }));
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "decline" }));
  const [command, ...args] = session.argv;
  await client.connect(new StdioClientTransport({ command, args, env: session.env }));
  await client.listTools(); // from here on, results are checked against output schemas
  const results: unknown[] = [];
  for (const call of session.calls) {
    results.push(await client.callTool(call));
  }
  await client.close();
  return results;
}

const sessions = (await json(process.stdin)) as Session[];
console.log(JSON.stringify(await Promise.all(sessions.map(play))));
