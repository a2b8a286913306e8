"""The sync and async clients of the HTTP API."""

import functools
import ipaddress
import json
import os
import string
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Self, Unpack, cast
from urllib.parse import quote, urlsplit

import httpx

from ._guard import Guard, plain
from ._types import Json, MemmoatError, Recalled, RecallOptions, Remembered, RememberOptions, Steps

TIMEOUT = 60


def _crosses_network_unencrypted(url: str) -> bool:
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname == "localhost":
        return False
    try:
        return not ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return True


def _settings(url: str | None, token: str | None, session: str | None) -> tuple[str | None, Json]:
    """Returns the path of the server's socket, if it has one, and httpx's options."""
    url = (url or os.environ.get("MEMMOAT_SERVER") or "http://127.0.0.1:7437").strip()
    if _crosses_network_unencrypted(url) and os.environ.get("MEMMOAT_PLAINTEXT", "").lower() not in ("on", "true", "1"):
        raise ValueError("the token would cross the network unencrypted: use https, or set MEMMOAT_PLAINTEXT=on")
    # With a file's line break left on, httpx would refuse the header, and quote it in a message for the model.
    token = (token or os.environ.get("MEMMOAT_TOKEN", "")).strip()
    headers = {"Content-Type": "application/json"}
    if not token.isascii() or len(token.split()) > 1:
        raise ValueError("the token holds a space or a character that no token has")
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if session:
        headers["Memmoat-Session"] = quote(session, safe=f"{string.punctuation} ")  # a header is ASCII
    socket = url.removeprefix("unix:") if url.startswith("unix:") else None
    base = "http://localhost" if socket else url.rstrip("/")
    # A proxy from the environment would see the token of a plain connection.
    return socket, {"base_url": f"{base}/v1/", "headers": headers, "trust_env": url.startswith("https:")}


def _request(operation: str, request: Json) -> Json:
    timeout = TIMEOUT + request.get("milliseconds", 0) / 1000
    return {"url": operation, "content": json.dumps(plain(request)), "timeout": timeout}


def _result(response: httpx.Response) -> Any:
    try:
        body = response.json()
        if response.is_success:
            return body
        raise MemmoatError(body["code"], body["message"])
    except ValueError, KeyError, TypeError:
        raise MemmoatError("unavailable", f"{response.url} is not memmoat: status {response.status_code}") from None


def _unreachable(error: httpx.HTTPError) -> MemmoatError:
    return MemmoatError("unavailable", f"cannot reach memmoat at {error.request.url}: {error!r}")


class Client:
    """A connection to `memmoat server`, by default the one in MEMMOAT_SERVER and MEMMOAT_TOKEN.

    `session` names one of the token's own sessions, and needs the orchestrate scope.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, session: str | None = None) -> None:
        socket, options = _settings(url, token, session)
        self._http = httpx.Client(transport=httpx.HTTPTransport(uds=socket) if socket else None, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def invoke(self, operation: str, /, **request: Any) -> Any:
        """Runs any operation of the API, such as "memory/list"."""
        try:
            return _result(self._http.post(**_request(operation, request)))
        except httpx.HTTPError as error:
            raise _unreachable(error) from error

    def run[T](self, steps: Steps[T]) -> T:
        """Runs the operations that `steps` yields."""
        try:
            operation, request = next(steps)
            while True:
                try:
                    result = self.invoke(operation, **request)
                except MemmoatError as error:
                    operation, request = steps.throw(error)
                else:
                    operation, request = steps.send(result)
        except StopIteration as done:
            return cast(T, done.value)

    def remember(self, text: str, **options: Unpack[RememberOptions]) -> Remembered:
        return cast(Remembered, self.invoke("memory/remember", text=text, **options))

    def recall(self, query: str, **options: Unpack[RecallOptions]) -> Recalled:
        return cast(Recalled, self.invoke("memory/recall", query=query, **options))

    def forget(self, memory_id: str) -> None:
        self.invoke("memory/forget", id=memory_id)

    def set_goal(self, goal: str) -> None:
        """Gives the person's request. Its addresses vouch if nothing untrusted has been read yet."""
        self.invoke("session/goal", goal=goal)

    def guard[**P, T](self, tool: Callable[P, T], *, wait: float = 0) -> Callable[P, T | str]:
        """Puts a tool behind the firewall. A call that is held waits `wait` seconds for the person.

        If it does not run, its result is a message for the model.
        """
        guard = Guard(tool, wait, is_async=False)

        @functools.wraps(tool)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> T | str:
            call = guard.describe(args, kwargs)
            if refusal := self.run(guard.refusal(call)):
                return refusal
            try:
                result = tool(*args, **kwargs)
            except Exception as error:
                self.run(guard.report(call, error))
                raise
            return cast(T | str, self.run(guard.deliver(call, result)))

        return guarded


class AsyncClient:
    """`Client` for asyncio."""

    def __init__(self, url: str | None = None, token: str | None = None, *, session: str | None = None) -> None:
        socket, options = _settings(url, token, session)
        self._http = httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(uds=socket) if socket else None, **options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def invoke(self, operation: str, /, **request: Any) -> Any:
        try:
            return _result(await self._http.post(**_request(operation, request)))
        except httpx.HTTPError as error:
            raise _unreachable(error) from error

    async def run[T](self, steps: Steps[T]) -> T:
        try:
            operation, request = next(steps)
            while True:
                try:
                    result = await self.invoke(operation, **request)
                except MemmoatError as error:
                    operation, request = steps.throw(error)
                else:
                    operation, request = steps.send(result)
        except StopIteration as done:
            return cast(T, done.value)

    async def remember(self, text: str, **options: Unpack[RememberOptions]) -> Remembered:
        return cast(Remembered, await self.invoke("memory/remember", text=text, **options))

    async def recall(self, query: str, **options: Unpack[RecallOptions]) -> Recalled:
        return cast(Recalled, await self.invoke("memory/recall", query=query, **options))

    async def forget(self, memory_id: str) -> None:
        await self.invoke("memory/forget", id=memory_id)

    async def set_goal(self, goal: str) -> None:
        await self.invoke("session/goal", goal=goal)

    def guard[**P, T](
        self, tool: Callable[P, Awaitable[T]], *, wait: float = 0
    ) -> Callable[P, Coroutine[Any, Any, T | str]]:
        guard = Guard(tool, wait, is_async=True)

        @functools.wraps(tool)
        async def guarded(*args: P.args, **kwargs: P.kwargs) -> T | str:
            call = guard.describe(args, kwargs)
            if refusal := await self.run(guard.refusal(call)):
                return refusal
            try:
                result = await tool(*args, **kwargs)
            except Exception as error:
                await self.run(guard.report(call, error))
                raise
            return cast(T | str, await self.run(guard.deliver(call, result)))

        return guarded
