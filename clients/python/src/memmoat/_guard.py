"""Puts a tool function behind the server's Call and Read."""

import dataclasses
import functools
import inspect
import json
import math
from annotationlib import Format
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import date, time
from typing import Any

from ._types import Json, MemmoatError, Steps, Verdict

MAX_WAIT = 600  # seconds; the server waits no longer


def plain(value: Any) -> Any:
    """Returns a value in the forms that JSON has."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case dict():
            return {str(plain(key)): plain(member) for key, member in value.items()}
        case list() | tuple() | set() | frozenset():
            return [plain(item) for item in value]
        case date() | time():
            return value.isoformat()
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(mode="json"))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(dataclasses.asdict(value))
    return str(value)


class Guard:
    def __init__(self, function: Callable[..., Any], wait: float, *, is_async: bool) -> None:
        named = function.func if isinstance(function, functools.partial) else function
        name = getattr(named, "__name__", type(named).__name__)
        # The text of such a result would come later, and never pass through Read.
        self.too_lazy = f"{name} must return its whole result; an async tool needs AsyncClient"
        lazy = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        if lazy or (inspect.iscoroutinefunction(function) and not is_async):
            raise TypeError(self.too_lazy)
        # An annotation may name a type that exists only for the type checker.
        self.signature, self.wait = inspect.signature(function, annotation_format=Format.STRING), min(wait, MAX_WAIT)
        # A method's object is not the model's to choose, and its text may hold settings.
        self.parameters = [p for i, p in enumerate(self.signature.parameters) if i or p not in ("self", "cls")]
        schema = {"type": "object", "properties": {parameter: {} for parameter in self.parameters}}
        definition = {"name": name, "description": inspect.getdoc(named) or "", "inputSchema": schema}
        self.tool = {"tool": name, "definition": definition}

    def describe(self, args: tuple[Any, ...], kwargs: Json) -> Json:
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return {**self.tool, "arguments": {parameter: bound.arguments[parameter] for parameter in self.parameters}}

    def refusal(self, call: Json) -> Steps[str | None]:
        """Returns the text for the model if the call may not run."""
        try:
            verdict: Verdict = yield "call", call
            if "gate" in verdict and self.wait > 0:
                gate = yield "gates/await", {"id": verdict["gate"]["id"], "milliseconds": int(self.wait * 1000)}
                if gate["state"] in ("approved", "denied"):
                    verdict = yield "call", call
        except MemmoatError as error:
            return f"memmoat could not judge this call, so it did not run: {error}"
        return None if verdict["decision"] == "pass" else verdict["message"]

    def deliver(self, call: Json, result: Any) -> Steps[Any]:
        """Returns the result as it is, or as text with the server's warning."""
        if isinstance(result, Iterator | AsyncIterator | Awaitable):
            raise TypeError(self.too_lazy)
        text = result if isinstance(result, str) else json.dumps(plain(result), ensure_ascii=False)
        read = yield "read", {**call, "parts": [{"text": text}]}
        if "warning" not in read:
            return result
        return read["warning"] if read.get("withhold") else f"{read['warning']}\n\n{text}"

    def report(self, call: Json, error: Exception) -> Steps[None]:
        """A tool's error reaches the model too."""
        yield "read", {**call, "parts": [{"text": str(error), "prose": True}]}
