import pytest

from tests.api_cast import samples, state
from tests.cast import at


@pytest.mark.parametrize(
    "content",
    [
        "domain,success,id\ndatabase,0,a\ndatabase,0,b",
        "domain,success,id\ndatabase,0,a\ndatabase,0,",
        "domain,success\ndatabase,0\ndatabase,0",
        f"domain,success,occurredAt\ndatabase,0,{at(0)}\ndatabase,0,{at(0)}",
        '{"domain": "database", "success": false}\n' * 2,
    ],
)
def test_identical_rows_each_count_and_the_same_file_again_adds_nothing(api, run_import, content):
    assert run_import(content) == "Recorded 2 outcomes; 0 duplicates skipped."
    assert run_import(content) == "Recorded 0 outcomes; 2 duplicates skipped."
    assert state(api)["reliabilityScore"] == 0.4


def test_a_file_that_a_spreadsheet_has_saved_again_is_the_same_file(run_import):
    run_import("domain,success\ncafé,false\nmedia,true\n")
    assert run_import("Success;Domain\r\nFALSE;café\r\nTRUE;media".encode("cp1252")).startswith("Recorded 0 ")


def test_files_with_times_may_overlap(api, run_import):
    for minutes in [(0, 1), (1, 2)]:
        run_import("domain,success,occurredAt\n" + "".join(f"database,0,{at(n)}\n" for n in minutes))
    assert len(samples(api)) == 3


def test_an_equal_row_with_no_time_or_id_in_another_file_is_another_outcome(api, run_import):
    run_import("domain,success\ndatabase,0\nmedia,1")
    run_import("domain,success\ndatabase,0\nmail,1", "--add")
    assert state(api)["sampleCount"] == 2


def test_a_row_that_the_api_has_recorded_is_a_duplicate(api, run_import):
    api.record(id="a")
    assert run_import("domain,success,id\ndatabase,0,a") == "Recorded 0 outcomes; 1 duplicate skipped."


def test_another_agent_gets_the_whole_file(run_import):
    for agent in ("atlas", "other"):
        assert run_import("domain,success\ndatabase,0", agent=agent).startswith("Recorded 1 ")


def test_the_same_file_read_in_another_time_zone_adds_nothing(run_import):
    content = "domain,success,occurredAt\ndatabase,0,2026-05-12 09:30"
    run_import(content)
    assert run_import(content, "--time-zone", "Europe/Berlin").startswith("Recorded 0 outcomes; 1 duplicate")
