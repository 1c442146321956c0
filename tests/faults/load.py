"""Agents that write to real servers at once, and a record of what each was told."""

import http.client
import itertools
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from tests.live import wait_until

OUTCOME = "/v1/self-model/outcome"
BATCH = "/v1/self-model/outcomes"
SURVEY = "/v1/inventory/snapshots"
NO_ANSWER = 0

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It finds the workers in /proc")


def outcome(name, **fields):
    success = sum(name.encode()) % 3 > 0
    return {"id": name, "domain": "deploy", "success": success, "failurePattern": "a", "strategy": "b", **fields}


def single(name, **fields):
    return OUTCOME, outcome(name, **fields)


def batch_of(name, size, **fields):
    return BATCH, {"outcomes": [outcome(f"{name}/{n}", **fields) for n in range(size)]}


class Writers:
    """Inside its block, each writer sends `request(unique name)` until it has sent `each` or the server is gone."""

    def __init__(self, servers, key, *, count, request=single, each=None):
        self.servers, self.key, self.count, self.request, self.each = servers, key, count, request, each
        self.answers = {}
        self.together, self.stopping = threading.Barrier(count), threading.Event()

    def __enter__(self):
        self.pool = ThreadPoolExecutor(self.count)
        self.running = [self.pool.submit(self._write, writer) for writer in range(self.count)]
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self.pool.shutdown()
        for writer in self.running:
            writer.result()

    def run(self):
        with self:
            self.pool.shutdown()
        return self

    def wait_for(self, count, status=200):
        """Until that many more answers have the status."""
        goal = self.statuses[status] + count
        wait_until(lambda: self.statuses[status] >= goal)

    @property
    def statuses(self):
        return Counter(answer.status if answer else NO_ANSWER for answer in self.answers.copy().values())

    @property
    def acknowledged(self):
        return {name for name, answer in self.answers.copy().items() if answer and answer.status == 200}

    @property
    def refusals(self):
        return [answer for answer in self.answers.values() if answer and answer.status != 200]

    def _write(self, writer):
        server = self.servers[writer % len(self.servers)]
        self.together.wait(60)
        for name in (f"{writer}.{n}" for n in itertools.islice(itertools.count(), self.each)):
            try:
                answer = self.answers[name] = server.call(*self.request(name), key=self.key)
            except (OSError, http.client.HTTPException):
                self.answers[name] = None
                return
            if self.stopping.wait(0 if answer.status == 200 else 0.1):
                return


def stored_samples(server, key):
    """Oldest first."""
    samples, cursor = [], ""
    while cursor is not None:
        page = server.call(f"/v1/self-model/samples?{urlencode({'limit': 1000, 'cursor': cursor})}", key=key).json()
        samples, cursor = samples + page["items"], page["next"]
    return samples[::-1]


def stored_ids(server, key):
    return {sample["id"] for sample in stored_samples(server, key)}


def is_unavailable(answer):
    return answer.status == 503 and answer.json()["error"] == "Unavailable" and int(answer.headers["Retry-After"]) > 0


def agrees_with_a_replay(server):
    return "Everything agrees" in server.manage("verify").stdout
