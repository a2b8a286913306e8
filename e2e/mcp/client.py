"""Plays the sessions on standard input with the official Python SDK.

The results of their calls go to standard output.
"""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters, types


async def sample(context: object, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
    content = types.TextContent(type="text", text="a sampled answer")
    return types.CreateMessageResult(role="assistant", model="scripted", content=content)


async def elicit(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
    return types.ElicitResult(action="decline")


async def play(session: dict[str, Any]) -> list[dict[str, Any]]:
    command, *args = session["argv"]
    server = StdioServerParameters(command=command, args=args, env=session["env"])
    async with Client(server, sampling_callback=sample, elicitation_callback=elicit) as client:
        await client.list_tools()
        results = [await client.call_tool(call["name"], call["arguments"]) for call in session["calls"]]
    return [result.model_dump(mode="json", by_alias=True, exclude_none=True) for result in results]


async def main() -> None:
    json.dump(await asyncio.gather(*map(play, json.load(sys.stdin))), sys.stdout)


if __name__ == "__main__":
    asyncio.run(main())
