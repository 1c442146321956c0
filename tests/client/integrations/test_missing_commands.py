import pytest


def fail_in_shell(machine, output, command="./build.sh", status=127, **fields):
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "use-1", **fields}
    if status == 0:
        return machine.hook("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **fields)
    return machine.hook("PostToolUseFailure", error=f"Exit code {status}\n{output}", **fields)


@pytest.mark.parametrize(
    "output",
    [
        "bash: line 1: ffmpeg: command not found",
        "/bin/bash: ffmpeg: command not found",
        "building\n./build.sh: line 12: ffmpeg: command not found\r\n",
        "bash: Zeile 1: ffmpeg: Kommando nicht gefunden.",
        "./build.sh: ligne 3: ffmpeg : commande introuvable",
        "/bin/bash: 行 1: ffmpeg: 未找到命令",
        "dash: 1: ffmpeg: not found",
        "zsh:1: command not found: ffmpeg",
        "(eval):1: command not found: ffmpeg",
        "/usr/bin/env: ‘ffmpeg’: No such file or directory",
        "ffmpeg: The term 'ffmpeg' is not recognized as a name of a cmdlet, function, script file",
        "'ffmpeg' is not recognized as an internal or external command,",
    ],
)
def test_each_shells_command_not_found_becomes_a_gap(machine, output):
    assert "cannot find ffmpeg" in fail_in_shell(machine, output)
    assert [(gap["what"], gap["automatic"]) for gap in machine.queue()] == [("binary:ffmpeg", True)]


def test_other_failures_are_no_gap(machine):
    not_found = "bash: line 1: ffmpeg: command not found"
    fail_in_shell(machine, "error: config.yml: not found\ncat: x: No such file or directory")
    fail_in_shell(machine, not_found, command="cd app && docker exec web bash -c ffmpeg")
    for remote in ("timeout 30 ssh db ffmpeg", "x=$(/usr/bin/ssh db ffmpeg)"):
        fail_in_shell(machine, not_found, command=remote)
    fail_in_shell(machine, "bash: deploy.sh: No such file or directory", command="bash -x deploy.sh")
    fail_in_shell(machine, not_found, is_interrupt=True)
    fail_in_shell(machine, not_found, tool_name="WebFetch")
    assert machine.queue() == []


def test_a_missing_command_counts_once_and_its_gap_closes_when_it_is_installed(machine, agent):
    machine.hook("SessionStart")
    for _ in range(2):
        fail_in_shell(machine, "bash: line 1: pandoc: command not found")
    assert agent.gaps() == {"binary:pandoc": 1}
    machine.program("pandoc")
    assert machine.hook("UserPromptSubmit") == ""


@pytest.mark.parametrize(
    ("command", "status", "output"),
    [
        ("ffmpeg -i a | head", 0, "bash: line 1: ffmpeg: command not found"),
        ("cd app; CI=1 ffmpeg; echo done", 0, "bash: Zeile 1: ffmpeg: Kommando nicht gefunden.\ndone"),
        ("cd app && ffmpeg -i a 2>/dev/null", 127, ""),
        ("timeout 5 ffmpeg", 127, "timeout: failed to run command ‘ffmpeg’: No such file or directory"),
        ("make video", 2, "make: ffmpeg: No such file or directory\nmake: *** [Makefile:2: video] Error 127"),
    ],
)
def test_a_missing_command_is_found_whatever_became_of_its_status_or_message(machine, command, status, output):
    fail_in_shell(machine, output, command, status)
    assert [gap["what"] for gap in machine.queue()] == ["binary:ffmpeg"]


@pytest.mark.parametrize(
    ("command", "status", "name"),
    [
        ("cat ci.log && false", 1, "jq"),
        ("cat ci.log && false", 1, "helm"),
        ("grep 'a | helm' ci.log", 0, "helm"),
        ("cat <<EOF\nhelm\nEOF", 0, "helm"),
        ("PATH=/nowhere jq .", 127, "jq"),
    ],
)
def test_the_shells_wording_alone_is_no_gap(machine, command, status, name):
    machine.program("jq")
    assert fail_in_shell(machine, f"bash: line 1: {name}: command not found", command, status) == ""
    assert machine.queue() == []
