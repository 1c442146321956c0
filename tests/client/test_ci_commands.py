import io
import json
import zipfile
from xml.sax.saxutils import quoteattr

import pytest
from selfmodel_client.cli import commands as ci_commands
from selfmodel_client.cli.uploads import upload_of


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


def report(name, message="slow"):
    case = f'<testcase classname="suite" name="{name}"><failure message={quoteattr(message)}/></testcase>'
    return f"<testsuite>{case}</testsuite>"


def test_files_and_folders_are_one_run(agent, machine):
    for name in ("shards/1/junit.xml", "shards/2/junit.xml", "shards/.cache/junit.xml", "last.xml"):
        (machine.work / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.work / name).write_text(report(name))
    (machine.work / "shards/config.json").write_text('{"retries": 2}')
    for recorded in (3, 0):
        imported = machine.selfmodel("import", machine.work / "shards", machine.work / "last.xml", "--run=all")
        assert imported.out.startswith(f"Recorded {recorded} outcomes")
    assert "passed 0 of 3" in machine.selfmodel("gate", "--run=all", "--min-rate=0").out
    (machine.work / "empty").mkdir()
    assert "has no file that ends in" in machine.selfmodel("import", machine.work / "empty").err


@pytest.mark.parametrize("secret", ["hunter", "904412", 'k<"9"&\'é\\x'])
@pytest.mark.parametrize("packing", ["xml", "utf-16", "json", "zip"])
def test_the_environments_secrets_stay_on_the_host(tmp_path, monkeypatch, secret, packing):
    monkeypatch.setenv("MY_DB_PASSWORD", secret)
    monkeypatch.setenv("SECRET_SCAN", "failure")

    def file_with(text):
        if packing == "json":
            return json.dumps({"error": f"refused\n{text}"}).encode()
        return report("t", f"as '\"{text}").encode("utf-16" if packing == "utf-16" else "utf-8")

    path = tmp_path / "results"
    path.write_bytes(file_with(secret))
    if packing == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.xml", file_with(secret))
    sent = upload_of([path], 10_000)
    assert (zipfile.ZipFile(io.BytesIO(sent)).read("a.xml") if packing == "zip" else sent) == file_with("[masked]")


def test_a_trials_transcripts_are_not_sent(tmp_path):
    for name in ("trial/result.json", "trial/agent/trajectory.json", "agent/report.xml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    sent = zipfile.ZipFile(io.BytesIO(upload_of([tmp_path], 10_000)))
    assert sent.namelist() == ["agent/report.xml", "trial/result.json"]


def test_a_plain_word_for_a_password_leaves_names_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    (path := tmp_path / "a.xml").write_text(report("test_postgres"))
    assert upload_of([path], 10_000) == path.read_bytes()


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
