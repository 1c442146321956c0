import json
import sqlite3
from contextlib import closing

import psycopg
import pytest
from psycopg.rows import dict_row

from tests.live import Server, wait_until

pytestmark = pytest.mark.slow

TABLES = ("inventory_", "reliability_", "selfmodel_site_", "auth_user")
ROUTES = ["self-model", "self-model/samples?limit=1000", "inventory?host=build-01"]
ROUTES += ["context.md?host=build-01&brief=false"]


def rows_of(site):
    """Read with no code of either release."""
    if url := site.env.get("DATABASE_URL"):
        database = psycopg.connect(url, row_factory=dict_row)
        listing = "SELECT tablename AS name FROM pg_tables"
    else:
        database = sqlite3.connect(site.folder / "data" / "selfmodel.sqlite3")
        database.row_factory, listing = sqlite3.Row, "SELECT name FROM sqlite_master WHERE type = 'table'"
    with closing(database):
        tables = [row["name"] for row in database.execute(listing) if row["name"].startswith(TABLES)]
        rows = {name: list(map(dict, database.execute(f"SELECT * FROM {name} ORDER BY id"))) for name in tables}
    return rows | {"inventory_item": items_of_each_snapshot(rows)}


def items_of_each_snapshot(rows):
    """A release stored a copy for each snapshot. Now one row stands for all from `snapshot_id` to `last`."""
    items = []
    for snapshot in rows["inventory_snapshot"]:
        for item in sorted(rows["inventory_item"], key=lambda each: each["key"]):
            first, is_of_host = item["snapshot_id"], item.get("host_id", snapshot["host_id"]) == snapshot["host_id"]
            if is_of_host and first <= snapshot["id"] <= item.get("last", first):
                news = {
                    name: item[name] and first == snapshot["id"] for name in {"renewed", "first_look"} & item.keys()
                }
                items.append(item | news | {"id": None, "snapshot_id": snapshot["id"]})
    assert items
    return items


def assert_holds(new, old):
    """Later releases may add tables, columns and fields, but nothing else."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_holds(new[name], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def answers_of(site, key):
    answers = [site.call(f"/v1/{route}", key=key) for route in ROUTES]
    assert [answer.status for answer in answers] == [200] * len(ROUTES)
    return [json.loads(answer.text) if answer.text.startswith("{") else answer.text for answer in answers]


@pytest.fixture(scope="module")
def released_answers(released_site, tmp_path_factory):
    command = released_site.command
    with Server(tmp_path_factory.mktemp("asked"), copy_of=released_site, command=command) as old:
        return answers_of(old, released_site.api_key)


@pytest.fixture(params=["database", "backup"])
def upgraded(request, released_site, tmp_path):
    with closing(Server(tmp_path, copy_of=released_site if request.param == "database" else None)) as site:
        site.manage(*["migrate"] if request.param == "database" else ["restore", released_site.folder / "backup.gz"])
        yield site


def test_what_a_release_stored_opens_whole_and_gives_the_same_answers(released_site, released_answers, upgraded):
    stored = rows_of(released_site)
    assert len(stored["reliability_sample"]) == 80
    assert_holds(rows_of(upgraded), stored)
    assert "Replayed 79 samples in 1 domain." in upgraded.manage("verify").stdout

    upgraded.start()
    assert_holds(answers_of(upgraded, released_site.api_key), released_answers)
    checks = [{"host": "build-01", "needs": [need]} for need in ("ffmpeg", "tool:Bash")]
    certain = [upgraded.call("/v1/check", body, key=released_site.api_key).json()["certain"] for body in checks]
    assert certain == [True, False]
    again = {"id": "run-0", "domain": "media", "success": True, "host": "build-01"}
    assert upgraded.call("/v1/self-model/outcome", again, key=released_site.api_key).json()["duplicate"]

    [voided] = upgraded.call("/v1/self-model/samples?voided=true", key=released_site.api_key).json()["items"]
    retry = {name: voided[name] for name in ("id", "domain", "success", "host", "model")}
    for report in (retry, retry | {"amend": True, "note": "later"}, again | {"amend": True, "success": False}):
        assert upgraded.call("/v1/self-model/outcome", report, key=released_site.api_key).status == 200
    assert "Replayed 79 samples in 1 domain." in upgraded.manage("verify").stdout


def test_an_upgrade_that_is_killed_at_its_last_step_changes_nothing(released_site, tmp_path):
    killed = """
import os
from django.db.models.signals import post_migrate
from selfmodel_site.migrating import migrate
post_migrate.connect(lambda **signal: os._exit(9), weak=False)
migrate()
"""
    with closing(Server(tmp_path, copy_of=released_site)) as site:
        assert site.manage("shell", "--no-imports", "--command", killed, check=False).returncode == 9

        assert rows_of(site) == rows_of(released_site)


# Release 2 runs this. Its own tests' helper gives every table a row, and a void and an import are then left half done.
LEAVE_WORK_HALF_DONE = """
import io, os
from tests.selfmodel_site.backups.cast import Domain, ImportOptions, Signature, fill, start_import, work_on_imports
from reliability.corrections import start_voiding
from reliability.files import working

fill()
domain, signature = Domain.objects.get(), Signature("reviewer", "")
assert not start_voiding(domain=domain, samples=domain.samples.all(), voided=True, signature=signature).ended_at
file = io.BytesIO(b"domain,success\\n" + b"imported,1\\n" * 500)
start_import(agent="atlas", file=file, file_name="a", reporter="test", options=ImportOptions(), confirmed=True)
store_some = working._store_some
working._store_some = lambda lease, *more: os._exit(0) if lease.job.progress else store_some(lease, *more)
work_on_imports()
"""


@pytest.mark.parametrize("release", [2], indirect=True)
def test_every_table_of_a_release_opens_whole_and_its_unfinished_work_ends(release, tmp_path):
    with closing(release.site(tmp_path / "old")) as old:
        key = old.key()
        old.manage("shell", "--no-imports", "--command", LEAVE_WORK_HALF_DONE)
        stored = rows_of(old)
        assert [each["state"] for each in stored["reliability_import"]] == ["preview", "storing"]

        new = Server(tmp_path / "new", beside=old)
        new.manage("migrate")
        [alert] = stored["reliability_alert"]
        assert (alert["told"], alert["closed_at"]) == (False, None)
        alert["news"] = "opened"  # Nobody has been told of it.
        assert_holds(rows_of(old), stored)

        def counts():
            domains = new.call("/v1/self-model", key=key).json()["domains"]
            return {name: each["sampleCount"] for name, each in domains.items()}

        new.manage("shell", "-c", "Channel.objects.all().delete()")  # Their addresses are made up.
        with new:
            wait_until(lambda: counts() == {"imported": 500})
            assert "Replayed 500 samples" in new.manage("verify").stdout
