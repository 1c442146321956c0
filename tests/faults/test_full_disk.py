"""A limit on the size of a process's files stands in for a full disk, which only root could arrange."""

import errno
import resource
import sqlite3

import psycopg
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reliability.imports.spool import Spool
from tests.faults.load import Writers, agrees_with_a_replay, is_unavailable, linux_only, single, stored_ids
from tests.live import Server, wait_until
from tests.reliability.imports.test_import_upload import preview

pytestmark = pytest.mark.slow

UNLIMITED = resource.RLIM_INFINITY


def limit_files(server, size):
    for worker in server.workers():
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (size, UNLIMITED))


def fill_and_free(server, *, fill, free):
    key, unused_key = server.key(), server.key()
    with Writers([server], key, count=4, request=lambda name: single(name, note="long " * 1000)) as writers:
        writers.wait_for(10)
        fill()
        writers.wait_for(16, status=503)
        assert server.call("/v1/self-model", key=unused_key).status == 200
        wait_until(lambda: server.call("/v1/health").status == 503)
        free()
        writers.wait_for(10)

    assert set(writers.statuses) == {200, 503}
    assert all(map(is_unavailable, writers.refusals))
    assert stored_ids(server, key) == writers.acknowledged
    assert agrees_with_a_replay(server)


@linux_only
def test_a_full_disk_under_sqlite_gives_503_and_then_recovery(tmp_path):
    with Server(tmp_path, env={"DATABASE_URL": ""}) as server:
        # The log cannot grow either.
        fill_and_free(server, fill=lambda: limit_files(server, 1), free=lambda: limit_files(server, UNLIMITED))


def test_postgresql_reporting_a_full_disk_gives_503_and_then_recovery(tmp_path, postgres):
    """The file limit would only crash PostgreSQL, so a trigger raises the error that a full disk does."""
    refuse = """CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER full_disk BEFORE INSERT ON reliability_sample EXECUTE FUNCTION refuse()"""
    with (
        Server(tmp_path, env={"DATABASE_URL": postgres.url}) as server,
        psycopg.connect(postgres.url, autocommit=True) as admin,
    ):
        fill_and_free(
            server, fill=lambda: admin.execute(refuse), free=lambda: admin.execute("DROP FUNCTION refuse CASCADE")
        )


def no_room_for_a_file(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


def no_room_for_a_table(*arguments):
    sqlite3.connect(":memory:").executescript("PRAGMA max_page_count = 1; CREATE TABLE spool (line)")


@pytest.mark.parametrize("no_room", [no_room_for_a_file, no_room_for_a_table])
def test_an_import_with_no_room_for_its_scratch_files_says_so(api, admin, monkeypatch, no_room):
    monkeypatch.setattr(Spool, "fill", no_room)

    assert "disk is full" in preview(admin, "domain,success\na,1\n").text


def test_an_upload_with_no_room_for_its_file_gets_503(api, admin, monkeypatch):
    monkeypatch.setattr("reliability.imports.importing.keep_file", no_room_for_a_file)
    admin.raise_request_exception = False

    page = admin.post("/import/", {"agent": "atlas", "file": SimpleUploadedFile("a.csv", b"domain,success\na,1\n")})
    reply = api.client.generic("POST", "/v1/imports", b"domain,success\na,1\n")

    for answer in (page, reply):
        assert (answer.status_code, "disk is full" in answer.text, int(answer["Retry-After"]) > 0) == (503, True, True)
