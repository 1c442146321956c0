import json
from contextlib import closing

import pytest

from tests.live import Server
from tests.reliability.imports.reports import harbor_trial, terminal_run, terminal_trial

pytestmark = pytest.mark.slow

# Release 2 read each of these as plain rows, given a domain.
FILES = {
    "terminal-bench": (terminal_run(terminal_trial("sort", True), terminal_trial("grep", False)), []),
    "tau-bench": ([{"task_id": n, "reward": n, "info": {}, "traj": []} for n in range(2)], []),
    "harbor": (harbor_trial("make", {"reward": 1}), ["--column=success=verifier_result.rewards.reward"]),
    "promptfoo": ({"version": 2, "results": [{"success": False, "error": "no"}], "stats": {"successes": 0}}, []),
}


@pytest.mark.parametrize("release", [2], indirect=True)
def test_a_run_that_release_2_took_as_plain_rows_adds_nothing_now(release, tmp_path):
    def import_all(site):
        return [
            site.manage("import_outcomes", tmp_path / name, "--agent=atlas", f"--domain={name}", *more).stdout[:10]
            for name, (_, more) in FILES.items()
        ]

    for name, (content, _) in FILES.items():
        (tmp_path / name).write_text(json.dumps(content))
    with closing(release.site(tmp_path / "old")) as old:
        assert import_all(old) == ["Recorded 2"] * 2 + ["Recorded 1"] * 2
        assert import_all(Server(tmp_path / "new", beside=old)) == ["Recorded 0"] * 4
