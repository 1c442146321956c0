import pytest
from selfmodel_client.cli import commands as ci_commands


def results(machine, failing=0):
    path = machine.work / "results.csv"
    path.write_text("Test,Result\n" + "".join(f"case {n},{n >= failing}\n" for n in range(20)))
    return path


def test_a_build_imports_its_results_and_is_gated(agent, machine):
    for name, failing in (("main", 0), ("branch", 10)):
        imported = machine.selfmodel(
            "import", results(machine, failing), "--domain=suite", "--run", name, "--label=a=b"
        )
        assert imported[:2] == (0, "Recorded 20 outcomes; 0 duplicates skipped.\n")
    assert len(agent.samples()) == 40

    failed = machine.selfmodel("gate", "--run=branch", "--against=main")
    assert (failed.status, failed.out.count("  suite: case ")) == (1, 10)
    asked = [["--run=main", "--against=branch"], ["--run=branch", "--min-rate=0.5"], ["--run=branch", "--min-rate=0.6"]]
    assert [machine.selfmodel("gate", *flags).status for flags in [*asked, ["--run=typo"]]] == [0, 0, 1, 3]


def test_a_dry_run_or_a_question_stores_nothing(agent, machine):
    dry = machine.selfmodel("import", results(machine), "--domain=suite", "--dry-run")
    assert (dry.status, "20 new, 0 duplicates" in dry.out) == (0, True)
    asked = machine.selfmodel("import", results(machine))
    assert (asked.status, "Add --domain NAME" in asked.err) == (1, True)
    assert agent.samples() == []


def test_with_no_server_an_import_fails_and_the_gate_cannot_tell(machine):
    assert machine.selfmodel("import", results(machine)).status == 1
    assert machine.selfmodel("gate", "--run=main").status == 3
    assert machine.queue() == []


@pytest.mark.parametrize("flag", ["--min-rate=90", "--min-rate=nan", "--against="])
def test_a_flag_that_would_weaken_the_gate_is_a_usage_error(machine, flag):
    assert machine.selfmodel("gate", "--run=main", flag).status == 2


def test_a_file_past_the_limit_is_not_sent(machine, faulty, monkeypatch):
    monkeypatch.setattr(ci_commands, "MAX_FILE", 10)
    assert (machine.selfmodel("import", results(machine)).status, faulty.requests) == (1, [])
