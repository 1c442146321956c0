"""`python -m bench.distance FOLDER`: daily work with these transcripts stored, near to the database and far away."""

import asyncio
import json
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from bench.load import median_ms, seconds_for
from bench.report import row, table
from bench.servers import Selfmodel, selfmodel
from bench.workload import outcome
from tests.postgres import Postgres

ROUND_TRIP = 0.01  # Seconds.
TESTS, BUILDS, DELETED = 1000, 21, 3000
_SELFMODEL = str(Path(sys.executable).with_name("selfmodel"))
_PAGES = ("/", "/mistakes/", "/audit/", "/prompt/", "/compare/", "/runs/", f"/runs/{BUILDS}/")


def far_away(url: str) -> str:
    """Return the URL of a relay to the database that holds back each reply. It runs until the process ends."""
    near, listener = urlsplit(url), socket.create_server(("127.0.0.1", 0))

    async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        later = partial(asyncio.get_running_loop().call_later, delay)
        with suppress(OSError):
            while data := await reader.read(1 << 20):
                later(writer.write, data)
        later(writer.close)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, requests = await asyncio.open_connection(near.hostname, near.port)
        await asyncio.gather(pass_on(reader, requests, 0), pass_on(replies, writer, ROUND_TRIP))

    async def serve() -> None:
        await (await asyncio.start_server(relay, sock=listener)).serve_forever()

    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    return url.replace(f":{near.port}/", f":{listener.getsockname()[1]}/")


def timings(site: Selfmodel, home: Path, transcripts: Path) -> Iterator[tuple[str, float]]:
    """Yield each piece of work with its milliseconds."""
    key = site.agent.headers["Authorization"].split()[1]
    env = {"HOME": str(home), "SELFMODEL_URL": site.site.url, "SELFMODEL_KEY": key}
    numbers = count(1)

    def command(*words: str | Path) -> None:
        subprocess.run([_SELFMODEL, *words], env=env, cwd=home, check=True, capture_output=True)

    def build() -> None:
        number = next(numbers)
        cases = "".join(f'<testcase classname="suite{n % 20}" name="t{n}" time="{number}"/>' for n in range(TESTS))
        (home / "report.xml").write_text(f"<testsuite>{cases}</testsuite>")
        command("import", "report.xml", f"--run=build {min(number, BUILDS)}")

    def amend() -> None:
        site.agent.fetch("/v1/self-model/outcome", outcome("doomed", id=f"t{next(numbers)}", amend=True))

    yield "`learn --send`", 1000 * seconds_for(partial(command, "learn", "--send", "--project=team", transcripts))
    yield f"`import` of {TESTS:,} tests", median_ms(build, runs=BUILDS - 4)[0]
    yield "The same into a run that has them", median_ms(build, runs=2)[0]
    for start in range(0, DELETED, 1000):
        site.agent.fetch(
            "/v1/self-model/outcomes", {"outcomes": [outcome("doomed", id=f"t{start + n}") for n in range(1000)]}
        )
    site.wait_until_assessed()
    work: dict[str, Callable[[], object]] = {
        "`gate`, beside 20 good runs": partial(command, "gate", f"--run=build {BUILDS}"),
        "An outcome": lambda: site.agent.fetch("/v1/self-model/outcome", outcome()),
        "An amendment": amend,
        "`/v1/context.md`": partial(site.agent.fetch, "/v1/context.md"),
        **{f"`{page}`": partial(site.person.fetch, page) for page in _PAGES},
    }
    yield from zip(work, median_ms(*work.values(), runs=5), strict=True)
    yield f"Deleting {DELETED:,} samples", 1000 * seconds_for(partial(_delete, site, "doomed"))


def _delete(site: Selfmodel, domain: str) -> None:
    address = json.loads(site.agent.fetch("/v1/self-model"))["domains"][domain]["url"]
    site.person.fetch(f"{address}delete/", urlencode({"why": "a benchmark", "name": domain}))
    while b"is under way" in site.person.fetch("/"):
        pass


def main(transcripts: Path) -> None:
    columns = {}
    with Postgres() as cluster:
        databases = {"SQLite": "", "PostgreSQL": cluster.url, "10 ms away": far_away(cluster.url)}
        for name, url in databases.items():
            with tempfile.TemporaryDirectory() as home, selfmodel(Path(home), url) as site:
                columns[name] = dict(timings(site, Path(home), transcripts))
    table("Daily work", "ms", *columns)
    for work in columns["SQLite"]:
        row(work, *(column[work] for column in columns.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
