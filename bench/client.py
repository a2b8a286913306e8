"""Answers each {"feature", "input"} line with the seconds that the Python client took."""

import json
import sys
import time
from collections.abc import Callable

from memmoat import Client

moat = Client()
text = ""


@moat.guard
def read_page(title: str) -> str:
    """Read a page of the wiki."""
    return text


jobs: dict[str, Callable[[], object]] = {
    "call": lambda: read_page("Release notes") == text,
    "scan": lambda: moat.invoke("scan", surface="result", text=text),
    "remember": lambda: moat.remember(text),
    "recall": lambda: moat.recall(text)["hits"],
}

for line in sys.stdin.buffer:
    request = json.loads(line)
    text, start = request["input"], time.perf_counter()
    if not jobs[request["feature"]]():
        sys.exit(f"{request['feature']} gave a wrong result")
    print(time.perf_counter() - start, flush=True)
