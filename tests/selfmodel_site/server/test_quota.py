"""Each agent's daily quota of stored bytes."""

import json
import logging
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from inventory.agents import quota
from inventory.models import AdminAction, Agent, DailyUse
from reliability.imports.jobs import work_on_imports
from reliability.models import Channel, Delivery, Sample
from selfmodel_site.logs import Repeats
from selfmodel_site.server.limits import watch_limits
from tests import otlp
from tests.api_cast import outcome, refusal
from tests.cast import Api

MEGABYTE = 1024 * 1024


def text(number, length=1500):
    return f"{number} {'語' * (length // 3)}"


def upload(api, rows):
    reply = api.client.generic("POST", "/v1/imports", f"domain,success,id\n{rows}".encode())
    work_on_imports()
    return reply


def export(api, *records):
    path, body = otlp.export(*records)
    return api.client.generic("POST", f"/v1/{path.rpartition('/')[2]}", otlp.encoded(body, otlp.JSON), otlp.JSON)


# Each stores something new for each number.
WAYS = {
    "outcome": lambda api, n: api.post("self-model/outcome", outcome(note=text(n, 9000))),
    "amendment": lambda api, n: api.post("self-model/outcome", outcome(id="a", amend=True, note=text(n, 9000))),
    "batch": lambda api, n: api.post("self-model/outcomes", {"outcomes": [outcome()] * 50}),
    "lessons": lambda api, n: api.post(
        "self-model/outcomes", {"outcomes": [outcome(failurePattern=text(f"{n}-{m}")) for m in range(5)]}
    ),
    "mistakes": lambda api, n: api.post("self-model/outcome", outcome(mistakes=[{"text": text(n)}] * 10)),
    "survey": lambda api, n: api.post(
        "inventory/snapshots", {"host": "a", "binaries": [{"name": f"b{m}", "version": str(n)} for m in range(50)]}
    ),
    "gap": lambda api, n: api.post("inventory/gaps", {"host": "a", "what": str(n), "why": text(n, 5000)}),
    "import": lambda api, n: upload(api, "".join(f"a,1,{n}-{m}\n" for m in range(50))),
    "telemetry": lambda api, n: export(api, *(otlp.judged_span(n * 20 + m + 1, True) for m in range(20))),
}


def counted(api):
    watch_limits()
    return DailyUse.objects.get(agent=api.agent).stored


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_storing_counts_and_is_refused_past_the_quota(api, settings, way):
    assert WAYS[way](api, 1).status_code == 200
    settings.DAILY_MB = counted(api) / MEGABYTE

    reply = WAYS[way](api, 2)

    assert refusal(reply) == (429, "TooMany")
    assert 0 < int(reply["Retry-After"]) <= 24 * 60 * 60


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("way", WAYS)
def test_the_count_is_near_what_the_database_grows_by(api, way):
    def used():
        pages = "SELECT (page_count - freelist_count) * page_size"
        return connection.cursor().execute(f"{pages} FROM pragma_page_count, pragma_freelist_count, pragma_page_size")

    [before] = used().fetchone()
    for number in range(8):
        WAYS[way](api, number)

    assert 0.5 < counted(api) / (used().fetchone()[0] - before) < 2.5


def test_past_its_quota_an_agent_still_reads_and_other_agents_still_write(api, settings):
    settings.DAILY_MB = 0.005
    api.survey()
    api.record(note=text(1, 9000))

    assert api.post("self-model/outcome", outcome()).status_code == 429
    assert "database" in api.prompt()
    assert api.post("check", {"host": "build-01", "needs": ["git"]}).status_code == 200
    assert Api("other").record()["duplicate"] is False
    settings.DAILY_MB = 0
    assert api.record()["duplicate"] is False


def test_what_stores_nothing_counts_for_nothing(api):
    def send():
        api.record(id="a")
        api.record_all([outcome(id="b")])
        api.survey(binaries=["git"])
        api.send("inventory/gaps", host="build-01", what="jq", why="absent", id="c")
        return counted(api)

    assert send() == send()


def test_neither_counting_nor_refusing_takes_a_query(api, settings):
    api.record(note=text(1))
    with CaptureQueriesContext(connection) as queries:
        api.record()
        settings.DAILY_MB = 0.001
        assert api.post("self-model/outcome", outcome()).status_code == 429

    assert not [each for each in queries if DailyUse._meta.db_table in each["sql"]]


def test_servers_share_the_count_and_it_starts_again_at_the_sites_midnight(api, settings, monkeypatch):
    settings.TIME_ZONE, settings.DAILY_MB = "Asia/Tokyo", 1
    evening = datetime(2031, 5, 1, 14, tzinfo=UTC)
    monkeypatch.setattr(timezone, "now", lambda: evening)
    DailyUse.objects.create(agent=api.agent, day=evening.date(), stored=MEGABYTE - 1)
    api.record()
    assert counted(api) > MEGABYTE
    assert api.post("self-model/outcome", outcome())["Retry-After"] == "3600"

    monkeypatch.setattr(timezone, "now", lambda: evening + timedelta(hours=1))

    api.record()
    assert counted(api) == quota.ROW


def test_the_count_of_an_agent_that_has_gone_is_dropped(api):
    gone = Agent.objects.create(name="gone")
    quota.charge(gone.pk, 1)
    gone.delete()
    api.record()

    assert counted(api) == quota.ROW


def test_a_small_file_of_too_many_rows_stores_none_of_them_and_its_repeats_are_free(api, settings):
    def imported(count):
        return api.read(f"imports/{upload(api, ''.join(f'a,1,{n}{chr(10)}' for n in range(count))).json()['importId']}")

    settings.DAILY_MB = 0.05

    assert "past its daily quota of 0.05 MB" in imported(200)["text"]
    assert not Sample.objects.exists()
    assert [imported(count)["recorded"] for count in (100, 110)] == [100, 10]


def test_admins_are_told_once_and_again_if_a_raised_quota_is_used_up(api, admin, reviewer, settings):
    agents = [None, api.agent, Api("other").agent]
    channels = [Channel.objects.create(agent=agent, url="http://127.0.0.1/hook") for agent in agents]
    settings.DAILY_MB = 0.005
    api.record(note=text(1, 9000))

    watch_limits(), watch_limits()

    news = "The agent “atlas” has stored its daily quota of 0.005 MB"
    assert [each.action for each in AdminAction.objects.all()] == [news]
    assert [(each.channel, each.title) for each in Delivery.objects.order_by("channel")] == [
        (channel, news) for channel in channels[:2]
    ]
    assert json.loads(Delivery.objects.first().data)["agent"] == "atlas"
    assert [news in person.get("/").text for person in (admin, reviewer)] == [True, False]

    settings.DAILY_MB = 0.01
    assert "daily quota" not in admin.get("/").text
    api.record(note=text(2, 9000))
    watch_limits()
    assert AdminAction.objects.count() == 2


def test_a_refused_flood_logs_a_line_a_second():
    repeats = Repeats()

    def passed(status, *times):
        return [at for at in times if repeats.filter(logging.makeLogRecord({"status_code": status, "created": at}))]

    assert passed(429, 5.1, 5.2, 5.9, 6.0) == [5.1, 6.0]
    assert passed(401, 6.1, 6.2) == [6.1, 6.2]
