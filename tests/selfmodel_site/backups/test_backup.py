import gzip
import stat

import pytest
from django.core.management import CommandError

from selfmodel_site.backups import archive
from tests.faults.load import Writers, batch_of, stored_ids

pytestmark = pytest.mark.slow

HEADER = archive.Header("0.1.0", "2026-01-01T00:00:00+00:00", [])


def test_a_backup_taken_under_load_is_one_consistent_view_and_never_replaces_a_running_site(site, install, tmp_path):
    site.start()
    key = site.key()

    def batch(name):
        return batch_of(name, size=20, domain=name[-2:])

    with Writers([site], key, count=2, request=batch) as writers:
        writers.wait_for(30)
        promised = len(writers.acknowledged)
        site.manage("backup", tmp_path / "live.gz")
        assert "Everything agrees" in site.manage("verify").stdout
        writers.wait_for(3)
    assert "is using the database" in site.refusal("restore", tmp_path / "live.gz", "--overwrite")
    assert len(stored_ids(site, key)) == 20 * len(writers.acknowledged)
    copy = install()

    copy.manage("restore", tmp_path / "live.gz")

    assert set(writers.statuses) == {200}
    assert "Everything agrees" in copy.manage("verify").stdout
    counts = [domain["sample_count"] for domain in copy.contents()["reliability.Domain"]]
    assert {count % 20 for count in counts} == {0}
    assert promised <= sum(counts) // 20 < len(writers.acknowledged)


def test_an_open_view_holds_up_no_writer_and_sees_none(site):
    site.start()
    key = site.key()
    code = f"""
import urllib.request
from selfmodel_common.transactions import consistent_read
from reliability.models import Sample
request = urllib.request.Request(
    "{site.url}/v1/self-model/outcome", b'{{"domain": "a", "success": true}}', {{"Authorization": "Bearer {key}"}}
)
with consistent_read():
    print(Sample.objects.count(), urllib.request.urlopen(request).status, Sample.objects.count())
print(Sample.objects.count())"""

    assert site.manage("shell", "--no-imports", "--command", code).stdout.split() == ["0", "200", "0", "1"]


def test_the_file_is_private_and_holds_no_key_or_password(backup):
    text = gzip.decompress(backup.path.read_bytes()).decode()

    assert stat.S_IMODE(backup.path.stat().st_mode) == 0o600
    assert backup.key not in text
    assert "enough password" not in text


def test_the_file_names_channels_but_holds_no_secret_or_message_of_theirs(backup):
    text = gzip.decompress(backup.path.read_bytes()).decode()

    assert "Webhook" in text
    assert not [each for each in ("a-token", "whsec_", "An unsent message") if each in text]


def test_an_empty_database_is_taken_for_a_mistake(site, tmp_path):
    assert "SELFMODEL_DATA_DIR" in site.refusal("backup", tmp_path / "empty.gz")
    assert not (tmp_path / "empty.gz").exists()


def test_a_folder_that_is_missing_is_reported(site, tmp_path):
    site.key()

    assert "No such file or directory" in site.refusal("backup", tmp_path / "absent" / "backup.gz")


def test_an_older_backup_is_replaced_whole_or_not_at_all(tmp_path):
    def interrupted():
        yield archive.Chunk("inventory.agent", ["id"], [[2]])
        raise KeyboardInterrupt

    path = tmp_path / "backup.gz"
    archive.write(path, HEADER, [])
    older = path.read_bytes()

    with pytest.raises(KeyboardInterrupt):
        archive.write(path, HEADER, interrupted())
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {path: older}

    archive.write(path, HEADER, [archive.Chunk("inventory.agent", ["id"], [[3]])])
    with archive.read(path) as (_, chunks):
        assert [chunk.rows for chunk in chunks] == [[[3]]]


def test_no_other_file_is_ever_replaced(tmp_path):
    (database := tmp_path / "selfmodel.sqlite3").write_text("SQLite format 3")

    for path in (database, tmp_path):
        with pytest.raises(CommandError, match="is not a backup"):
            archive.write(path, HEADER, [])
    assert database.read_text() == "SQLite format 3"
