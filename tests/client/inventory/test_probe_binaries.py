import pytest
from selfmodel_client.inventory.probes import binaries


@pytest.mark.parametrize(
    ("name", "script", "version"),
    [
        ("git", "echo git version 2.39.5", "2.39.5"),
        ("node", "echo v20.11.1", "20.11.1"),
        ("jq", "echo jq-1.6", "1.6"),
        ("go", '[ "$1" = version ] && echo go version go1.22.1 linux/amd64', "1.22.1"),
        ("java", """[ "$1" = -version ] && echo 'openjdk version "21" 2023-09-19' >&2""", "21"),
        ("java", """echo 'Picked up JAVA_TOOL_OPTIONS: -Dx=1.5\nopenjdk version "17.0.9"' >&2""", "17.0.9"),
        ("ffmpeg", '[ "$1" = -version ] && echo ffmpeg version 5.1.6-0+deb12u1 Copyright', "5.1.6-0+deb12u1"),
        ("make", "read line; echo GNU Make 4.3", "4.3"),
    ],
)
def test_a_default_binary_is_listed_with_its_path_and_version(machine, name, script, version):
    path = machine.program(name, script)
    assert machine.survey() == {
        f"binary:{name}": {"name": name, "available": True, "path": str(path), "version": version}
    }


def test_a_shim_that_resolves_and_then_fails_is_unavailable_with_its_complaint(machine):
    machine.program("python3", "echo 'pyenv: python3: command not found' >&2; exit 127")
    item = machine.survey()["binary:python3"]
    assert (item["available"], item["detail"]) == (False, "it exits with status 127: pyenv: python3: command not found")


@pytest.mark.parametrize("interpreter", ["/gone/python2", "/usr/bin/env python2"])
def test_a_script_whose_interpreter_is_gone_is_unavailable(machine, interpreter):
    machine.program("pip", interpreter=interpreter)
    assert "python2' is missing" in machine.survey()["binary:pip"]["detail"]


def test_a_file_that_cannot_run_is_unavailable_and_a_folder_is_no_binary(machine):
    machine.program("git").chmod(0o644)
    (machine.bin / "rg").symlink_to("gone")
    machine.program("jq").write_bytes(b"\0\1\2")
    (machine.bin / "go").mkdir()
    assert {key: item["detail"] for key, item in machine.survey().items()} == {
        "binary:git": "it is not executable",
        "binary:rg": "its link leads nowhere",
        "binary:jq": "it cannot start: Exec format error",
    }


def test_a_binary_that_hangs_does_not_hold_up_the_others(machine, monkeypatch):
    monkeypatch.setattr(binaries, "TIME_LIMIT", 1)
    machine.program("docker", "/bin/sleep 600 & /bin/sleep 600")
    machine.program("git")
    found = machine.survey()
    assert "did not answer" in found["binary:docker"]["detail"]
    assert found["binary:git"]["available"]


def test_a_name_from_a_skill_a_gap_or_a_question_is_looked_up_but_never_run(machine):
    for name in ("wipe", "erase", "shred"):
        machine.program(name, f"echo > {machine.work}/ran")
    machine.skill("tidy", "description: Tidies\nmetadata: {openclaw: {requires: {bins: [wipe]}}}")
    machine.write_gaps("- erase | too slow\n")
    machine.selfmodel("can", "shred")
    assert {"binary:wipe", "binary:erase", "binary:shred"} <= machine.survey().keys()
    assert not (machine.work / "ran").exists()


def test_an_added_binary_is_remembered_and_need_not_know_its_version(machine):
    machine.program("pandoc", "echo pandoc 3.1")
    machine.program("ssh", "echo unknown option >&2; exit 255")
    machine.survey("--binary", "pandoc", "--binary", "ssh")
    found = machine.survey()
    assert found["binary:pandoc"]["version"] == "3.1"
    assert found["binary:ssh"]["available"]
