"""Bounded load for a server on loopback. Latency counts from when a request was due."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

Request = tuple[str, str, dict[str, Any]]
"""A key, a route under /v1, and a body."""
CONNECTIONS = 900


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    seconds: float
    degraded: bool


class Driver:
    def __init__(self, port: int, draw: Callable[[], Request]) -> None:
        self._port, self._draw = port, draw
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._room = asyncio.Semaphore(CONNECTIONS)

    async def connect(self, count: int) -> None:
        """Open connections ahead, as a proxy does. A busy loop accepts new ones slowly."""
        self._idle += [await asyncio.open_connection("127.0.0.1", self._port) for _ in range(count)]

    async def at_rate(self, per_second: float, seconds: float) -> list[Reply]:
        """Requests arrive on time whatever the server does, so that its stalls are counted."""
        start, sent = perf_counter(), []
        for number in range(int(per_second * seconds)):
            due = start + number / per_second
            await asyncio.sleep(max(due - perf_counter(), 0))
            sent.append(asyncio.create_task(self._send(due)))
        return await asyncio.gather(*sent)

    async def flat_out(self, clients: int, seconds: float) -> list[Reply]:
        """Each client asks again as soon as it is answered."""
        end, replies = perf_counter() + seconds, []

        async def client() -> None:
            while (now := perf_counter()) < end:
                replies.append(await self._send(now))

        await asyncio.gather(*(client() for _ in range(clients)))
        return replies

    async def _send(self, due: float) -> Reply:
        key, route, document = self._draw()
        body = json.dumps(document).encode()
        head = f"POST /v1/{route} HTTP/1.1\r\nHost: cfaas\r\nAuthorization: Bearer {key}\r\n"
        async with self._room:
            reader, writer = await self._connection()
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            reply = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
            self._idle.append((reader, writer))
        return Reply(int(headers.split()[1]), perf_counter() - due, b'"direction"' in reply)

    async def _connection(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        while self._idle:
            if not (kept := self._idle.pop())[0].at_eof():
                return kept
        return await asyncio.open_connection("127.0.0.1", self._port)
