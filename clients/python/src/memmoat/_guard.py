"""Puts a tool function behind the server's Call and Read."""

import dataclasses
import inspect
import json
from annotationlib import Format
from collections.abc import Callable
from typing import Any

from ._types import Json, MemmoatError, Steps, Verdict


def plain(value: Any) -> Any:
    """What JSON makes of a value that it has no form for."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return list(value) if isinstance(value, set | frozenset) else str(value)


class Guard:
    def __init__(self, function: Callable[..., Any], wait: float, *, is_async: bool) -> None:
        # The text of such a result would come later, and never pass through Read.
        lazy = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        if lazy or (inspect.iscoroutinefunction(function) and not is_async):
            raise TypeError(f"{function.__name__} must return its whole result; an async tool needs AsyncClient")
        # An annotation may name a type that exists only for the type checker.
        self.signature, self.wait = inspect.signature(function, annotation_format=Format.STRING), wait
        schema = {"type": "object", "properties": {name: {} for name in self.signature.parameters}}
        definition = {"name": function.__name__, "description": inspect.getdoc(function) or "", "inputSchema": schema}
        self.tool = {"tool": function.__name__, "definition": definition}

    def describe(self, args: tuple[Any, ...], kwargs: Json) -> Json:
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return {**self.tool, "arguments": bound.arguments}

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
        text = result if isinstance(result, str) else json.dumps(result, default=plain, ensure_ascii=False)
        read = yield "read", {**call, "parts": [{"text": text}]}
        if "warning" not in read:
            return result
        return read["warning"] if read.get("withhold") else f"{read['warning']}\n\n{text}"

    def report(self, call: Json, error: Exception) -> Steps[None]:
        """A tool's error reaches the model too."""
        yield "read", {**call, "parts": [{"text": str(error), "prose": True}]}
