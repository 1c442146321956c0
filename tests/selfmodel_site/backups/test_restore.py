import gzip
from pathlib import Path

import pytest

from tests.selfmodel_site.backups.cast import PASSWORD

# For each release, the unzipped backup of a site that its own `cast.fill(5)` has filled.
RELEASED_BACKUPS = sorted((Path(__file__).parent / "released").glob("*.jsonl"))


def test_a_fresh_install_gets_every_row_exactly(backup, site):
    site.manage("restore", backup.path)

    assert all(backup.contents.values()), "Give each new model a row in cast.fill"
    assert site.contents() == backup.contents


@pytest.mark.slow
def test_keys_ids_passwords_and_roles_work_afterwards(backup, site):
    site.manage("restore", backup.path)
    site.start()

    def record(id):
        return site.call("/v1/self-model/outcome", {"domain": "new", "success": True, "id": id}, key=backup.key)

    assert record("run-0").status == 409
    assert record("fresh").json()["sampleId"] == len(backup.contents["reliability.Sample"]) + 1
    people = f"[(u.check_password('{PASSWORD}'), u.has_perm('inventory.review')) for u in User.objects.order_by('id')]"
    assert site.evaluate(people) == "[(True, False), (True, True), (True, True), (False, False)]"


@pytest.mark.slow
def test_it_moves_from_sqlite_to_postgresql_and_back(backup, install, postgres, tmp_path):
    path = backup.path
    for step, url in enumerate(["", postgres.url, ""]):
        site = install(env={"DATABASE_URL": url})
        site.manage("restore", path)
        assert site.contents() == backup.contents
        site.manage("backup", path := tmp_path / f"{step}.gz")


@pytest.mark.slow
def test_an_unused_site_needs_no_overwrite_even_if_its_permissions_have_other_ids(backup, site):
    site.start()
    site.stop()
    site.evaluate("Permission.objects.filter(codename='review').update(id=9999)")

    site.manage("restore", backup.path)

    assert site.contents() == backup.contents


@pytest.mark.slow
def test_data_is_replaced_only_when_asked(backup, site):
    site.key("another")
    before = site.contents()

    assert "--overwrite" in site.refusal("restore", backup.path)
    assert site.contents() == before

    site.manage("restore", backup.path, "--overwrite")
    assert site.contents() == backup.contents


@pytest.mark.slow
def test_a_bad_file_is_named_as_such_and_changes_nothing(backup, site, tmp_path):
    packed = backup.path.read_bytes()
    lines = gzip.decompress(packed).splitlines(keepends=True)
    agents = next(n for n, line in enumerate(lines) if b'"inventory.agent"' in line)
    bad_files = [
        (b"", "not a Selfmodel backup"),
        (b"domain,success\n", "not a Selfmodel backup"),
        (gzip.compress(b'{"domain": "database"}\n'), "not a Selfmodel backup"),
        (packed[:20], "cut short or damaged"),
        (packed[: len(packed) // 2], "cut short or damaged"),
        (packed[:-8] + bytes(4) + packed[-4:], "cut short or damaged"),  # Only the checksum is wrong.
        (gzip.compress(b"".join(lines[:-1])), "cut short or damaged"),
        (gzip.compress(b"".join(lines).replace(b'"taken_at"', b'"other"', 1)), "cut short or damaged"),
        (gzip.compress(b"".join(lines).replace(b'"score_after"', b'"other"')), "do not fit"),
        (gzip.compress(b"".join(lines[:agents] + lines[agents + 2 :])), "foreign key"),
        (gzip.compress(b"".join(lines).replace(b'_backup":1', b'_backup":2')), "newer release"),
    ]
    site.key("another")
    before = site.contents()

    for content, message in bad_files:
        (tmp_path / "bad").write_bytes(content)
        assert message in site.refusal("restore", tmp_path / "bad", "--overwrite")
    assert "No such file" in site.refusal("restore", tmp_path / "absent", "--overwrite")

    assert site.contents() == before


@pytest.mark.slow
def test_a_later_release_migrates_the_rows_that_it_restores(backup, install, later_release):
    site = install(env=later_release)

    site.manage("restore", backup.path)

    hosts = "[(host.name, host.region) for host in apps.get_model('inventory.Host').objects.raw('{}')]"
    assert site.evaluate(hosts.format("SELECT * FROM inventory_host")) == "[('BUILD-01', 'unknown')]"
    site.manage("migrate", "--check")


@pytest.mark.slow
def test_an_upgrade_can_be_undone_only_with_a_backup_from_before_it(backup, site, install, later_release, tmp_path):
    before, after = tmp_path / "before.gz", tmp_path / "after.gz"
    site.manage("restore", backup.path)
    upgraded = install(beside=site, env=later_release)
    upgraded.manage("backup", before)
    upgraded.manage("migrate")
    upgraded.manage("backup", after)

    assert "newer release" in site.refusal("serve", "--port", site.port)
    assert "newer release" in site.refusal("backup", tmp_path / "partial.gz")
    assert "newer release" in site.refusal("restore", after, "--overwrite")

    site.manage("restore", before, "--overwrite")
    assert site.contents() == backup.contents


@pytest.mark.parametrize("released", RELEASED_BACKUPS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_backup_from_each_release_still_restores(released, site, tmp_path):
    (tmp_path / "old.gz").write_bytes(gzip.compress(released.read_bytes()))

    site.manage("restore", tmp_path / "old.gz")

    assert "Replayed 4 samples in 1 domain." in site.manage("verify").stdout
    kept = "[Domain.objects.get().agent.auto_trials, [each.agent.name for each in Domain.objects.get().trials.all()]]"
    assert site.evaluate(kept) == {"release-1": "[False, []]", "release-2": "[False, ['atlas']]"}[released.stem]
    versions = "apps.get_model('inventory.Item').objects.of(range(9)).values_list('listed_in', 'version')"
    assert site.evaluate(f"sorted({versions})") == "[(1, '1'), (2, '2')]"
