"""A LangGraph store whose items keep their origin. Needs the `langgraph` extra."""

import asyncio
import base64
import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from ._client import AsyncClient, Client
from ._types import Json, MemmoatError, Steps

ROOT = "langgraph"
ENCODED = "b."  # LangGraph allows no dot in a label, so this cannot be one


class MemmoatStore(BaseStore):
    """Give it the client that guards the graph's tools, so that both share a session."""

    supports_ttl = True

    def __init__(self, client: Client | AsyncClient) -> None:
        self.client = client

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        if isinstance(self.client, AsyncClient):
            raise TypeError("this store has an AsyncClient: use the graph's async methods, or give it a Client")
        return [self.client.run(_steps(op)) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        if isinstance(self.client, Client):
            return await asyncio.to_thread(self.batch, ops)
        return [await self.client.run(_steps(op)) for op in ops]


def _steps(op: Op) -> Steps[Result]:
    if isinstance(op, SearchOp):
        return (yield from _search(op))
    if isinstance(op, ListNamespacesOp):
        return (yield from _namespaces(op))
    where = {"namespace": _path(op.namespace), "key": op.key}
    try:
        if isinstance(op, GetOp):
            memory = (yield "memory/get", where)["memory"]
            return Item(**_fields(memory)) if memory["state"] == "active" else None
        if op.value is None:
            yield "memory/forget", where
        else:
            yield from _put(op, where)
    except MemmoatError as error:
        if error.code != "not_found":
            raise
    return None


def _put(op: PutOp, where: Json) -> Steps[None]:
    if not op.key:
        raise ValueError("an item needs a key, or it could not be read back")
    expiry = {"expires": (datetime.now(UTC) + timedelta(minutes=op.ttl)).isoformat()} if op.ttl else {}
    stored = yield "memory/remember", {**where, "value": op.value, **expiry}
    if stored["state"] != "active" or "redacted" in stored:
        warnings.warn(f"{op.key}: {stored['message']}", stacklevel=1)


def _search(op: SearchOp) -> Steps[list[SearchItem]]:
    selection = {"namespace": _path(op.namespace_prefix), "below": True, "limit": op.limit, "offset": op.offset}
    if op.filter:
        selection["filter"] = op.filter
    if op.query:
        memories = (yield "memory/recall", {**selection, "query": op.query})["hits"]
    else:
        memories = (yield "memory/list", selection)["memories"]
    return [SearchItem(**_fields(memory), score=memory.get("score")) for memory in memories if "key" in memory]


def _namespaces(op: ListNamespacesOp) -> Steps[list[tuple[str, ...]]]:
    paths = (yield "memory/namespaces", {})["namespaces"]
    found = (_labels(path) for path in paths if path.startswith(f"{ROOT}/"))
    kept = {labels[: op.max_depth] for labels in found if all(_matches(labels, c) for c in op.match_conditions or ())}
    return sorted(kept)[op.offset : op.offset + op.limit]


def _matches(labels: tuple[str, ...], condition: MatchCondition) -> bool:
    n = len(condition.path)
    part = labels[:n] if condition.match_type == "prefix" else labels[len(labels) - n :]
    return len(labels) >= n and all(want in ("*", got) for want, got in zip(condition.path, part, strict=True))


def _path(labels: Iterable[str]) -> str:
    def name(label: str) -> str:
        if re.fullmatch(r"[A-Za-z0-9_-]+", label):
            return label
        return ENCODED + base64.urlsafe_b64encode(label.encode()).decode().rstrip("=")

    return "/".join([ROOT, *map(name, labels)])


def _labels(path: str) -> tuple[str, ...]:
    def label(name: str) -> str:
        encoded = name.removeprefix(ENCODED)
        return name if encoded == name else base64.urlsafe_b64decode(encoded + "==").decode()

    return tuple(map(label, path.split("/")[1:]))


def _fields(memory: Json) -> Json:
    return {
        "namespace": _labels(memory["namespace"]),
        "key": memory["key"],
        "value": memory.get("value", {"text": memory["text"]}),
        "created_at": datetime.fromisoformat(memory["created"]),
        "updated_at": datetime.fromisoformat(memory["written"]),
    }
