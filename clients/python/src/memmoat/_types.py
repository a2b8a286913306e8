"""The shapes of requests and results. `memmoat server openapi` describes every field."""

from collections.abc import Generator
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

type Json = dict[str, Any]
type Trust = Literal["user", "agent", "untrusted"]
type State = Literal["active", "superseded", "quarantined", "rolled_back"]

# Logic that the sync and async clients share is written once, as a generator that
# yields (operation, request) and is sent the result, or thrown the error.
type Steps[T] = Generator[tuple[str, Json], Any, T]


class MemmoatError(Exception):
    """The server refused a request, or could not be reached (code "unavailable")."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class RememberOptions(TypedDict, total=False):
    namespace: str
    key: str
    value: Any
    tags: list[str]
    supersedes: str
    shared: bool
    pinned: bool
    time: str | datetime
    expires: str | datetime


class RecallOptions(TypedDict, total=False):
    namespace: str
    below: bool
    tags: list[str]
    trust: Trust
    limit: int
    offset: int
    budget: int


class Provenance(TypedDict):
    agent: str
    session: str
    reads: int
    origin: str


class Memory(TypedDict):
    id: str
    text: str
    trust: Trust
    state: State
    provenance: Provenance
    created: str
    written: str
    value: NotRequired[Any]
    namespace: NotRequired[str]
    key: NotRequired[str]
    tags: NotRequired[list[str]]


class Hit(Memory):
    score: float


class Recalled(TypedDict):
    text: str
    """The hits in their fence: this is what belongs in a prompt."""
    hits: list[Hit]


class Remembered(TypedDict):
    id: str
    trust: Trust
    state: State
    message: str
    redacted: NotRequired[list[str]]


class Verdict(TypedDict):
    decision: Literal["pass", "hold", "block"]
    message: NotRequired[str]
    gate: NotRequired[Json]
