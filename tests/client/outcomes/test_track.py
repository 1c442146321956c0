import asyncio
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from selfmodel_client import Client


def test_a_block_that_ends_well_is_a_success(agent):
    with Client().track("database", strategy="rehearse first"):
        assert agent.samples() == []
    assert [(sample["success"], sample["strategy"]) for sample in agent.samples()] == [(True, "rehearse first")]


def test_an_exception_propagates_and_becomes_one_short_masked_line(agent):
    error = RuntimeError(f"cannot reach postgres://app:hunter2@db with {agent.key} {'so ' * 500}\nsecond line")
    with pytest.raises(RuntimeError) as raised, Client().track("database"):
        raise error
    assert raised.value is error
    [sample] = agent.samples()
    assert sample["failurePattern"].startswith("RuntimeError: cannot reach postgres://app:[masked]@db with [masked] so")
    assert len(sample["failurePattern"]) == 200
    assert "Traceback" in sample["note"]
    assert "second line" in sample["note"]
    assert "hunter2" not in str(sample)


def test_a_key_given_as_an_argument_is_masked_too(machine):
    with pytest.raises(ValueError, match="violet"), Client(key="violet-harbour").track("auth"):
        raise ValueError("bad violet-harbour")
    machine.setenv("SELFMODEL_KEY", "violet-harbour")
    assert machine.queue()[0]["failurePattern"] == "ValueError: bad [masked]"


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, asyncio.CancelledError])
def test_an_interruption_is_not_recorded(machine, interruption):
    with pytest.raises(interruption), Client().track("database"):
        raise interruption
    assert machine.queue() == []


@pytest.mark.parametrize(("code", "success"), [(0, True), (None, True), (3, False)])
def test_an_exit_counts_by_its_status(machine, code, success):
    with pytest.raises(SystemExit), Client().track("database"):
        sys.exit(code)
    assert [report["success"] for report in machine.queue()] == [success]


def test_an_exception_that_cannot_be_printed_or_changed_still_propagates(machine):
    @dataclass(frozen=True)
    class Mute(Exception):
        def __str__(self):
            raise RuntimeError

    with pytest.raises(Mute), Client().track("database"):
        raise Mute
    assert machine.queue()[0]["failurePattern"] == "Mute"


def test_the_work_can_fail_or_be_voided_with_no_exception(agent):
    fields = {"task": "t1", "run": "nightly", "labels": {"prompt": "v12"}, "url": "https://logs.example/1"}
    with Client().track("database", **fields) as work:
        work.fail("wrong total")
    with pytest.raises(TimeoutError), Client().track("database") as work:  # noqa: PT012
        work.void("the provider was down")
        raise TimeoutError
    failed, voided = agent.samples()
    assert failed.items() >= (fields | {"success": False, "failurePattern": "wrong total", "voided": False}).items()
    assert (voided["voided"], voided["note"].splitlines()[0]) == (True, "the provider was down")


def test_only_a_pattern_that_nobody_wrote_is_captured(machine):
    for lesson in ("", "check the total"):
        with pytest.raises(KeyError), Client().track("database") as work:  # noqa: PT012
            work.fail(lesson)
            raise KeyError("jo")
    assert [(each["failurePattern"], each.get("captured")) for each in machine.queue()] == [
        ("KeyError: 'jo'", True),
        ("check the total", None),
    ]


def test_mistakes_go_with_a_success_and_a_bad_one_raises_at_once(machine):
    mistake = {"text": "no such column", "failed": "find(id=1)", "worked": "find(pk=1)"}
    with Client().track("database") as work:
        work.mistake(**mistake)
        with pytest.raises(ValueError, match="blank"):
            work.mistake(" ")
    Client().record("database", True, mistakes=[mistake])
    assert [(each["success"], each["mistakes"]) for each in machine.queue()] == [(True, [mistake])] * 2


def test_a_failed_process_gives_the_mistakes_in_its_output(machine):
    with pytest.raises(subprocess.CalledProcessError), Client().track("tests"):
        subprocess.check_output("printf '%s\\n\\377' '--- FAIL: TestTotal (0.00s)'; exit 1", shell=True)
    [report] = machine.queue()
    assert (report["failurePattern"], report["mistakes"]) == ("TestTotal failed", [{"text": "TestTotal failed"}])


def wrapped():
    try:
        subprocess.run(["ffmpeg"])
    except OSError as error:
        raise RuntimeError("the tool failed") from error


@pytest.mark.parametrize(
    ("work", "missing"),
    [
        (lambda: subprocess.run(["ffmpeg", "-i"]), "binary:ffmpeg"),
        (lambda: asyncio.run(asyncio.create_subprocess_exec("ffmpeg")), "binary:ffmpeg"),
        (lambda: subprocess.run("ffmpeg -i", shell=True, check=True), "binary:ffmpeg"),
        (lambda: subprocess.run("cd . && ffmpeg", shell=True, check=True, capture_output=True), "binary:ffmpeg"),
        (wrapped, "binary:ffmpeg"),
        (lambda: Path("ffmpeg").read_text(), None),
        (lambda: subprocess.run([sys.executable], cwd="ffmpeg"), None),
        (lambda: subprocess.run(["./build.sh"]), None),
        (lambda: subprocess.run(["no-interpreter"]), None),
        (lambda: subprocess.run([sys.executable, "-c", "exit(1)"], check=True), None),
    ],
)
def test_only_a_subprocess_whose_program_is_absent_names_it_as_missing(machine, work, missing):
    machine.program("no-interpreter", interpreter="/absent")
    with pytest.raises((OSError, RuntimeError, subprocess.CalledProcessError)), Client().track("media"):
        work()
    assert machine.queue()[0].get("missing") == missing


@pytest.mark.parametrize("bad", [{"url": "file:///log"}, {"labels": {"a=b": "c"}}, {"task": "t" * 256}])
def test_a_bad_argument_raises_before_the_work(machine, bad):
    with pytest.raises(ValueError, match=r"url|label|task"):
        Client().track("media", **bad)
