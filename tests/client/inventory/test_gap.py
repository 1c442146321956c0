import shutil
import subprocess
from datetime import datetime

import pytest

from tests.client.cast import SELFMODEL


def test_a_gap_is_written_down_and_counted_once_however_many_surveys_follow(machine, agent):
    assert machine.selfmodel("gap", "send a fax", "no modem | no\nline").status == 0
    today = datetime.now().astimezone().date()
    assert machine.gap_file.read_text() == f"- send a fax | no modem \\| no line | {today}\n"
    assert "New gaps: send a fax" in machine.selfmodel("survey").out
    assert "New gaps" not in machine.selfmodel("survey").out
    shutil.rmtree(machine.state / "servers")
    machine.survey()
    assert agent.gaps() == {"send a fax": 1}


def test_the_same_gap_logged_again_counts_again_even_after_its_line_was_deleted(machine, agent):
    machine.selfmodel("gap", "fax", "no modem")
    machine.selfmodel("gap", "fax", "no modem")
    machine.gap_file.unlink()
    machine.selfmodel("gap", "fax", "no modem")
    machine.survey()
    assert agent.gaps() == {"fax": 3}


def test_gaps_logged_by_several_processes_at_once_each_count_once(machine, agent):
    processes = [subprocess.Popen([*SELFMODEL, "gap", "fax", "no modem"], stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait(60) for process in processes] == [0] * 4
    machine.survey()
    assert (agent.gaps(), len(machine.gap_file.read_text().splitlines())) == ({"fax": 4}, 4)


def test_reordering_or_restyling_lines_counts_none_twice(machine, agent):
    machine.write_gaps("- fax | no modem | 2026-03-14\n- print | no café paper\n")
    machine.survey()
    machine.write_gaps("# Gaps\r\n* print | no café paper\r\n* Fax | no modem | 14 March 2026\r\n", "utf-16")
    machine.survey()
    assert agent.gaps() == {"fax": 1, "print": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_appending_keeps_the_lines_of_a_file_saved_on_windows(machine, encoding):
    machine.write_gaps("# Gaps\r\n- print | no café paper", encoding)
    machine.selfmodel("gap", "失敗", "no font")
    assert machine.gap_file.read_bytes().decode().startswith("# Gaps\r\n- print | no café paper\r\n- 失敗 | no font | ")


def test_a_short_file_with_a_colour_code_is_read_and_appended_to(machine, agent):
    machine.write_gaps("- jq | \x1b[31mtoo old\x1b[0m\n")
    assert machine.selfmodel("gap", "fax", "no modem") == (0, "Logged the gap fax\n", "")
    machine.survey()
    assert (agent.gaps(), len(machine.gap_file.read_text().splitlines())) == ({"jq": 1, "fax": 1}, 2)


def test_a_file_that_is_not_text_is_named_and_left_alone(machine, agent):
    machine.write_gaps("\0\1\2\3")
    assert "is not text in a known encoding" in machine.selfmodel("gap", "fax", "no modem").err
    assert (agent.gaps(), machine.gap_file.read_bytes()) == ({"fax": 1}, b"\0\1\2\3")


def test_a_binary_that_is_there_but_broken_stays_blocked_until_resolved(machine, agent):
    machine.survey()
    machine.program("pandoc")
    machine.selfmodel("gap", "pandoc", "no PDF engine")
    assert machine.selfmodel("can", "pandoc")[:2] == (1, "no\npandoc: open gap: no PDF engine\n")
    assert machine.selfmodel("resolve", "pandoc")[:2] == (0, "Resolved pandoc\n")
    assert machine.selfmodel("can", "pandoc").status == 0
    assert machine.selfmodel("resolve", "pandoc")[:2] == (0, "pandoc was closed already\n")


def test_a_line_added_by_hand_blocks_a_binary_that_no_survey_had_listed(machine, agent):
    machine.survey()
    machine.program("pandoc")
    machine.write_gaps("- pandoc | no PDF engine\n")
    assert machine.selfmodel("can", "pandoc").status == 1


def test_an_old_line_does_not_reopen_a_resolved_gap(machine, agent):
    machine.selfmodel("gap", "fax", "no modem")
    machine.selfmodel("resolve", "fax")
    machine.write_gaps("- fax | still no modem | 2020-01-01\n")
    machine.survey()
    assert agent.gaps() == {}


def test_a_gap_logged_while_the_server_is_unreachable_can_be_resolved_when_it_is_back(machine, agent):
    with agent.cut_off():
        assert machine.selfmodel("gap", "fax", "no modem").status == 0
        assert machine.selfmodel("resolve", "fax").status == 1
    assert machine.selfmodel("resolve", "fax").status == 0
    assert agent.gaps() == {}


def test_resolving_a_gap_that_never_was_says_so(machine, agent):
    machine.survey()
    result = machine.selfmodel("resolve", "fax")
    assert result.status == 1
    assert "no gap named" in result.err


def test_a_blank_reason_is_an_error_and_writes_nothing(machine):
    assert machine.selfmodel("gap", "fax", " ").status == 2
    assert not machine.gap_file.exists()
