"""An HTTP client light enough to share two cores with the server that it measures."""

import asyncio
import http.client
import json
import re
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


class Unavailable(RuntimeError):
    pass


class Rate(NamedTuple):
    per_second: float
    p99_ms: float


@dataclass
class Target:
    port: int
    headers: dict[str, str]

    def open(self, path: str, body: object = None) -> http.client.HTTPResponse:
        """GET, or POST a form (as text) or JSON. Anything but a success or a redirect stops the benchmark."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        kind = "application/x-www-form-urlencoded" if isinstance(body, str) else "application/json"
        content = body if body is None or isinstance(body, str) else json.dumps(body)
        headers = {"Content-Type": kind, "Connection": "close", **self.headers}
        connection.request("GET" if body is None else "POST", path, content, headers)
        reply = connection.getresponse()
        if reply.status != (302 if isinstance(body, str) else 200):
            failure = Unavailable if reply.status == 503 else RuntimeError
            raise failure(f"{path} answered {reply.status}: {reply.read()[:500]!r}")
        return reply

    def fetch(self, path: str, body: object = None) -> bytes:
        with self.open(path, body) as reply:
            return reply.read()


def hammer(
    targets: Sequence[Target],
    path: str,
    body_for: Callable[[], object],
    *,
    seconds: float,
    kind: str = "application/json",
) -> Rate:
    """Post over one kept-alive connection to each target, sending the next request when the last is answered."""
    waits: list[float] = []

    async def post_until(deadline: float, target: Target) -> None:
        lines = [f"POST {path} HTTP/1.1", f"Host: 127.0.0.1:{target.port}", f"Content-Type: {kind}"]
        head = "\r\n".join([*lines, *map(": ".join, target.headers.items()), "Content-Length: %d\r\n\r\n"]).encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", target.port)
        while time.perf_counter() < deadline:
            body = content if isinstance(content := body_for(), bytes) else json.dumps(content).encode()
            sent = time.perf_counter()
            writer.write(head % len(body) + body)
            reply = await reader.readuntil(b"\r\n\r\n")
            reply += await reader.readexactly(int(_LENGTH.findall(reply)[0]))
            if not reply.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"{path} answered {reply[:1000]!r}")
            waits.append(time.perf_counter() - sent)
        writer.close()

    async def post_together() -> None:
        await asyncio.gather(*(post_until(began + seconds, target) for target in targets))

    began = time.perf_counter()
    asyncio.run(post_together())
    return Rate(len(waits) / (time.perf_counter() - began), sorted(waits)[int(len(waits) * 0.99)] * 1000)


def seconds_for(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_ms(*actions: Callable[[], object], runs: int = 25) -> list[float]:
    """The actions take turns, so that a slow spell of the machine falls on all alike. The first turns warm up."""
    turns = [[seconds_for(action) for action in actions] for _ in range(runs + 4)][4:]
    return [statistics.median(times) * 1000 for times in zip(*turns, strict=True)]
