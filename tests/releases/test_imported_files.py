from contextlib import closing

import pytest

from tests.live import Server

pytestmark = pytest.mark.slow

FILES = {
    "undated": "domain,success,failurePattern\na,0,slow\na,0,slow\nb,1,",
    "dated": "domain,success,occurredAt\nc,0,2026-03-15 09:00\nc,1,2026-03-14",
    "a date that it ignored": "domain,success,Date\nd,0,2026-03-15\nd,1,2026-03-14",
    "other columns that it ignored": "domain,success,task,url,label.a,occurredAt\ne,0,t1,n/a,x,2026-03-14\ne,0,t2,,y,",
}
UNDATED = "from reliability.models import Sample; print(Sample.objects.filter(undated=True).count())"


def test_a_file_that_a_release_imported_adds_nothing_now(release, tmp_path):
    def import_all(site):
        return [site.manage("import_outcomes", tmp_path / name, "--agent=atlas").stdout[:10] for name in FILES]

    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    with closing(release.site(tmp_path / "old")) as old:
        assert import_all(old) == ["Recorded 3", "Recorded 2", "Recorded 2", "Recorded 2"]
        new = Server(tmp_path / "new", beside=old)
        assert import_all(new) == ["Recorded 0"] * 4
        undated = 6 if release.number == 1 else 4  # Release 1 ignored the Date column.
        assert new.manage("shell", "--no-imports", "-c", UNDATED).stdout == f"{undated}\n"
