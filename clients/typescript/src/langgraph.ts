// A LangGraph store whose items keep their origin.
import { BaseStore } from "@langchain/langgraph-checkpoint";
import type {
  GetOperation, Item, ListNamespacesOperation, MatchCondition, Operation, OperationResults, PutOperation, SearchItem, SearchOperation,
} from "@langchain/langgraph-checkpoint";

import { MemmoatError } from "./index.js";
import type { Client, Memory } from "./index.js";

const root = "langgraph";
const encoded = "b."; // LangGraph allows no dot in a label, so this cannot be one

const pathOf = (labels: string[]): string =>
  [root, ...labels.map((label) => (/^[\w-]+$/.test(label) ? label : encoded + Buffer.from(label).toString("base64url")))].join("/");

const labelsOf = (path = ""): string[] =>
  path.split("/").slice(1).map((name) => (name.startsWith(encoded) ? Buffer.from(name.slice(encoded.length), "base64url").toString() : name));

const itemOf = (memory: Memory): Item => ({
  namespace: labelsOf(memory.namespace),
  key: memory.key ?? "",
  value: memory.value ?? { text: memory.text },
  createdAt: new Date(memory.created),
  updatedAt: new Date(memory.written),
});

function matches(labels: string[], { matchType, path }: MatchCondition): boolean {
  const start = matchType === "prefix" ? 0 : labels.length - path.length;
  return labels.length >= path.length && path.every((want, i) => want === "*" || want === labels[start + i]);
}

function nullIfAbsent(error: unknown): null {
  if (error instanceof MemmoatError && error.code === "not_found") return null;
  throw error;
}

/** Give it the client that guards the graph's tools, so that both share a session. */
export class MemmoatStore extends BaseStore {
  // Not #private: LangGraph hands stores around in wrappers of its own.
  private readonly client: Client;

  constructor(client: Client) {
    super();
    this.client = client;
  }

  async batch<Op extends readonly Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    const results: unknown[] = [];
    for (const op of operations) {
      // Operations carry no tag, and each must see those before it.
      if ("namespacePrefix" in op) results.push(await this.searchItems(op));
      else if ("value" in op) results.push(await this.putItem(op));
      else if ("key" in op) results.push(await this.getItem(op));
      else results.push(await this.namespaces(op));
    }
    return results as OperationResults<Op>;
  }

  private async getItem({ namespace, key }: GetOperation): Promise<Item | null> {
    const found = await this.client.invoke<{ memory: Memory }>("memory/get", { namespace: pathOf(namespace), key }).catch(nullIfAbsent);
    return found?.memory.state === "active" ? itemOf(found.memory) : null;
  }

  private async putItem({ namespace, key, value }: PutOperation): Promise<void> {
    const where = { namespace: pathOf(namespace), key };
    if (value === null) {
      await this.client.invoke("memory/forget", where).catch(nullIfAbsent);
      return;
    }
    if (!key) throw new TypeError("an item needs a key, or it could not be read back");
    const stored = await this.client.remember("", { ...where, value });
    if (stored.state !== "active" || stored.redacted) process.emitWarning(`${key}: ${stored.message}`, "MemmoatWarning");
  }

  private async searchItems({ namespacePrefix, query, filter, limit = 10, offset }: SearchOperation): Promise<SearchItem[]> {
    const selection = { namespace: pathOf(namespacePrefix), below: true, filter, limit, offset };
    const memories: (Memory & { score?: number })[] = query
      ? (await this.client.recall(query, selection)).hits
      : (await this.client.invoke<{ memories: Memory[] }>("memory/list", selection)).memories;
    return memories.filter((memory) => memory.key).map((memory) => ({ ...itemOf(memory), score: memory.score }));
  }

  private async namespaces({ matchConditions = [], maxDepth, limit, offset }: ListNamespacesOperation): Promise<string[][]> {
    const { namespaces } = await this.client.invoke<{ namespaces: string[] }>("memory/namespaces");
    const kept = namespaces
      .filter((path) => path.startsWith(`${root}/`))
      .map((path) => labelsOf(path))
      .filter((labels) => matchConditions.every((condition) => matches(labels, condition)))
      .map((labels) => labels.slice(0, maxDepth).join("\0"));
    return [...new Set(kept)].toSorted().slice(offset, offset + limit).map((joined) => joined.split("\0"));
  }
}
