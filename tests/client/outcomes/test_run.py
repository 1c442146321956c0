import signal
import subprocess
import sys

from tests.client.cast import SELFMODEL


def run(machine, script, **options):
    return machine.spawn("run", "build", "--", "/bin/sh", "-c", script, **options)


def test_a_command_keeps_its_input_output_and_arguments(machine, agent):
    script = 'read line; echo "$line $*"; echo note >&2'
    result = machine.spawn("run", "build", "--", "/bin/sh", "-c", script, "sh", "--model", "--", "$HOME;", input="hi\n")
    assert result == (0, "hi --model -- $HOME;\n", "note\n")
    assert [(sample["domain"], sample["success"]) for sample in agent.samples()] == [("build", True)]


def test_a_failure_exits_as_it_did_and_is_recorded_by_its_most_telling_line(machine):
    result = run(machine, "echo compiling; echo 'error: bad token=abc123xyz' >&2; echo 'see the log' >&2; exit 7")
    assert result.status == 7
    assert "abc123xyz" in result.err
    [report] = machine.queue()
    assert report["failurePattern"] == "sh exited 7: error: bad token=[masked]"
    assert report["note"] == "compiling\nerror: bad token=[masked]\nsee the log"


def test_a_failure_carries_the_mistakes_in_its_output_and_is_captured(machine):
    script = f"echo \"a.ts(1,1): error TS6053: File '{machine.work}/b.ts' not found.\"; echo 'Found 1 error.'; exit 2"
    run(machine, script)
    [report] = machine.queue()
    assert report["mistakes"] == [{"text": "File 'b.ts' not found.", "rule": "TS6053"}]
    assert (report["failurePattern"], report["captured"]) == ("TS6053: File 'b.ts' not found.", True)


def test_a_great_deal_of_output_passes_through_whole(machine):
    result = machine.spawn("run", "build", "--", sys.executable, "-c", "print('a line\\n' * 300_000 + 'last'); exit(1)")
    assert len(result.out) == 7 * 300_000 + 5
    assert machine.queue()[0]["note"].endswith("a line\nlast")


def test_a_command_that_is_not_there_exits_127_and_is_named_as_missing(machine):
    assert machine.spawn("run", "media", "--", "ffmpeg", "-i").status == 127
    assert run(machine, "pandoc x.md").status == 127
    assert [report["missing"] for report in machine.queue()] == ["binary:ffmpeg", "binary:pandoc"]


def test_a_request_to_terminate_reaches_the_command(machine):
    command = [*SELFMODEL, "run", "build", "--", "/bin/sh", "-c", "echo ready; exec /bin/sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert machine.queue()[0]["failurePattern"].startswith("sh was ended by signal 15")


def test_a_background_process_does_not_hold_it_up(machine):
    script = "(while echo tick; do /bin/sleep 0.1; done) & exit 0"
    assert run(machine, script).status == 0


def test_the_command_runs_even_when_the_client_is_not_set_up(machine):
    machine.setenv("SELFMODEL_URL", "")
    result = run(machine, "echo done")
    assert result[:2] == (0, "done\n")
    assert "SELFMODEL_URL is not set" in result.err


def test_a_missing_command_line_is_explained(machine):
    result = machine.selfmodel("run", "build")
    assert result.status == 2
    assert "after two dashes" in result.err
