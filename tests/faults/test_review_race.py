"""People who finish a review at the same moment, on two servers that share a database."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from threading import Barrier
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from tests.cast import PASSWORD
from tests.live import Server

pytestmark = pytest.mark.slow

NAMES = ("first", "second")
ADD_PEOPLE = f"for name in {NAMES}: User.objects.create_superuser(name, password={PASSWORD!r})"


class Person:
    def __init__(self, server, name):
        self.url, self.name, self.browser = server.url, name, build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self.open("/accounts/login/")
        self.send(username=name, password=PASSWORD)

    def open(self, path):
        self.path, page = path, self._fetch(path)
        hidden = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', page)
        self.fields = {name: unescape(value) for name, value in hidden}
        return page

    def send(self, **fields):
        return self._fetch(self.path, urlencode(self.fields | fields).encode())

    def _fetch(self, path, body=None):
        with self.browser.open(self.url + path, body, timeout=60) as reply:
            return reply.read().decode()


@pytest.fixture
def people(server, tmp_path):
    server.manage("shell", "-c", ADD_PEOPLE)
    for agent in ("atlas", "scout"):
        server.call("/v1/self-model/outcome", {"domain": "deploy", "success": False}, key=server.key(agent))
    with Server(tmp_path / "other", beside=server) as other:
        yield [Person(*each) for each in zip((server, other), NAMES, strict=True)]


def finish_together(people, paths, turn):
    start = Barrier(len(people))

    def finish(person, path, domain):
        person.open(path)
        start.wait(60)
        typed = {f"domain-{domain}-owner": "", f"domain-{domain}-note": f"note {turn} of {person.name}"}
        return person.send(summary=f"summary {turn} of {person.name}", **typed)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(finish, people, paths, (1, 2)))


def test_one_finishes_a_shared_review_and_both_finish_their_own(people):
    records = []
    for turn in range(8):
        pages = finish_together(people, ["/audit/?agent=", "/audit/?agent="], turn)
        [won] = [page for page in pages if "Review finished" in page]
        [lost] = [page for page in pages if "finished a review meanwhile" in page]
        assert all(f"summary {turn} of {name}" in page for name, page in zip(NAMES, pages, strict=True))
        assert f"note {turn} of" in lost
        records.append(won)
    for turn in range(8, 16):
        pages = finish_together(people, ["/audit/?agent=1", "/audit/?agent=2"], turn)
        assert all("Review finished" in page for page in pages)
        records += pages
    notes = sorted(re.findall(r"note \d+ of \w+", "".join(records)))
    assert notes == sorted(f"note {turn} of {name}" for turn in range(16) for name in NAMES)
