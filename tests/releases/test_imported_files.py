from contextlib import closing

import pytest

from tests.live import Server

pytestmark = pytest.mark.slow

FILES = {
    "undated": "domain,success,failurePattern\na,0,slow\na,0,slow\nb,1,",
    "dated": "domain,success,occurredAt\nc,0,2026-03-15 09:00\nc,1,2026-03-14",
    "a date that it ignored": "domain,success,Date\nd,0,2026-03-15\nd,1,2026-03-14",
    "other columns that it ignored": "domain,success,task,url,label.a,occurredAt\ne,0,t1,n/a,x,2026-03-14\ne,0,t2,,y,",
    "mistakes": "domain,success,mistakes,tokens,First time,captured\nf,1,a typo,1200,no,yes\nf,1,,n/a,yes,no",
    "dated tokens": "domain,success,occurredAt,task,tokens\ng,1,2026-03-14,t1,5\ng,1,2026-03-14,t1,6",
    "other things by those names": "domain,success,mistakes,tokens,firstTime\nh,1,3,1.5,2026-01-01\nh,0,0,2,",
}
UNDATED = "from reliability.models import Sample; print(Sample.objects.filter(undated=True).count())"


def test_a_file_that_a_release_imported_adds_nothing_now(release, tmp_path):
    def import_all(site):
        return [site.manage("import_outcomes", tmp_path / name, "--agent=atlas").stdout[:10] for name in FILES]

    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    with closing(release.site(tmp_path / "old")) as old:
        assert import_all(old) == ["Recorded 3"] + ["Recorded 2"] * 6
        new = Server(tmp_path / "new", beside=old)
        assert import_all(new) == ["Recorded 0"] * 7
        undated = 10 if release.number == 1 else 8  # Release 1 ignored the Date column.
        assert new.manage("shell", "--no-imports", "-c", UNDATED).stdout == f"{undated}\n"


EXPORT = """
from django.contrib.auth.models import User
from django.test import Client

person = Client(HTTP_HOST="localhost")
person.force_login(User.objects.create_superuser("exporter"))
for extension in ("csv", "jsonl"):
    open(f"{folder}/export.{extension}", "wb").write(person.get(f"/agents/1/samples.{extension}").getvalue())
"""
LESSONS = (
    "domain,success,occurredAt,failurePattern\na,0,2026-03-14,check the lock\na,0,2026-03-15,make exited 2: no rule"
)
CAPTURED = "from reliability.models import Sample; print(*(each.captured for each in Sample.objects.order_by('id')))"


def test_a_releases_export_is_a_duplicate_here_and_imports_elsewhere(release, tmp_path):
    (tmp_path / "lessons").write_text(LESSONS)
    with closing(release.site(tmp_path / "old")) as old:
        old.manage("import_outcomes", tmp_path / "lessons", "--agent=atlas")
        old.manage("shell", "--no-imports", "-c", f"folder = {str(tmp_path)!r}{EXPORT}")
        new = Server(tmp_path / "new", beside=old)
        for extension, agent, recorded in [("csv", "atlas", 0), ("csv", "b", 2), ("jsonl", "b", 0), ("jsonl", "c", 2)]:
            done = new.manage("import_outcomes", tmp_path / f"export.{extension}", f"--agent={agent}")
            assert done.stdout.startswith(f"Recorded {recorded} ")
            assert "Warning" not in done.stderr
        assert new.manage("shell", "--no-imports", "-c", CAPTURED).stdout == "False True " * 2 + "False True\n"
