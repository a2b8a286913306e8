"""Client for memmoat, a firewall for AI-agent memory. The server decides everything."""

from ._client import AsyncClient, Client
from ._types import Hit, MemmoatError, Memory, Recalled, Remembered, Verdict

__all__ = ["AsyncClient", "Client", "Hit", "MemmoatError", "Memory", "Recalled", "Remembered", "Verdict"]
