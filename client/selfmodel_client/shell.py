"""The agent's shell: reading its command lines and its errors, and naming the command that starts this client."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from selfmodel_client.shared.text import clean

NOT_FOUND_STATUS = 127

_BUILTINS = """
    . : [ [[ alias bg break builtin case cd command continue declare do done echo elif else esac eval exec exit export
    false fg fi for function getopts hash history if jobs kill let local popd printf pushd pwd read readonly return
    select set shift shopt source test then time times trap true type typeset ulimit umask unalias unset until wait
    while
"""
_FUNCTIONS = {"claude-code": ("rg", "find", "grep"), "codex": ("rg", "apply_patch")}
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*["']?(\w+)["']?(.*)\n(?s:.*?)^[ \t]*\1$""", re.MULTILINE)
# Brackets inside a word, as in app/(shop)/page.tsx, stay in that word.
_TOKEN = re.compile(
    r"""\\\n|\#.*|(?P<operator>&&|\|\||\|&|[;\n|()]|&(?!>))|(?P<word>(?:[<>]&|&>|[^\s;&|()'"\\<>]++|[<>]|\\."""
    r"""|(?<=[^\s;&|()])\([^()]*+\)|'[^']*+'|"(?:\\[\s\S]|[^"\\]++)*+")++)"""
)
_REDIRECTED = re.compile(r"""(?![\d&]*[<>])([^'"\\(&<>]++)(&?[<>].*)""", re.DOTALL)  # Such as `pytest>log`.
_PREAMBLE = re.compile(r"\w+=.*|time|then|do|else|\{", re.DOTALL)
_OPENS, _CLOSES = ("(", "{", "do", "if"), (")", "}", "done", "fi")
_RUNS_ELSEWHERE = re.compile(r"(?<![\w.-])(ssh|docker|docker-compose|podman|kubectl)\s")
# A shell exits with 127 for a missing script too.
_SCRIPT = re.compile(r"(?<![\w.-])(?:ba|da|z)?sh (?:-[^c\s]+ )*(\S+)")

_NAME = r"(?P<name>\w[\w.+-]{0,99})"
_WRAPPER = r"(?:env|timeout|nohup|xargs|make(?:\[\d+\])?)"
_IN_ENGLISH = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"^\S+: (?:eval: )?(?:line \d+: )?{_NAME}: command not found$",  # bash
        rf"^\S+: \d+: (?:eval: |exec: )?{_NAME}: not found$",  # dash
        rf"^\S*sh: (?:line \d+: )?{_NAME}: not found$",  # BusyBox
        rf"^\S+: command not found: {_NAME}$",  # zsh
        rf"^(?:/usr/bin/)?{_WRAPPER}: (?:failed to run command )?['‘]?{_NAME}['’]?: No such file or directory$",
    )
]
# Windows shells exit with 1 for a missing program, so only their message shows the cause.
_ON_WINDOWS = [
    re.compile(rf"The term '{_NAME}' is not recognized as (?:a|the) name of a\s+cmdlet"),
    re.compile(rf"^'{_NAME}' is not recognized as an internal or external command", re.MULTILINE),
]
# This matches a shell's name or a script's line number, then a program's name, then a complaint in any language.
_COMPLAINT = re.compile(
    rf"^(?:\S+: (?:\w+ ?\d+|\d+\. ?\w+|\w+ \d+ \w+) ?|(?:\S*/)?-?(?:ba|da|z)?sh) ?[:：] ?{_NAME} ?[:：] ?[^:\n]+$",
    re.MULTILINE,
)
_MAKE_PASSES_IT_ON = re.compile(rf"^make(?:\[\d+\])?: \*\*\* .* {NOT_FOUND_STATUS}$", re.MULTILINE)


class Step(NamedTuple):
    """One simple command."""

    words: list[str]  # Leading NAME=value words are left out.
    then: str  # This is the operator after the command. The end of a line counts as a semicolon.
    is_grouped: bool = False  # It is inside brackets, a loop or a condition.
    closes: int | None = None  # If it ends such a group, this is the index of the group's first step.


def is_provided_by_shell(name: str, program: str = "") -> bool:
    return name in (*_BUILTINS.split(), *_FUNCTIONS.get(program, ())) or f"BASH_FUNC_{name}%%" in os.environ


def steps_of(command_line: str) -> list[Step]:
    if "<<" in command_line:
        command_line = _HERE_DOCUMENT.sub(r"\2", command_line)
    steps, words, groups, closes = list[Step](), list[str](), list[int](), None
    for operator, word in _TOKEN.findall(command_line + "\n"):
        mark = operator or ("" if words else word)
        if mark in _OPENS:
            groups.append(len(steps))
        elif mark in _CLOSES and groups:
            closes = min(groups.pop(), len(steps))
        if word and (words or not _PREAMBLE.fullmatch(word)):
            words += parts.groups() if (parts := _REDIRECTED.fullmatch(word)) else [word]
        elif operator and operator not in "()" and words:
            then = ";" if operator == "\n" else operator.replace("|&", "|")
            steps.append(Step(words, then, bool(groups) or closes is not None, closes))
            words, closes = [], None
    return steps


def ends_with_shell_error(output: str) -> bool:
    """Say whether the output's last line came from the shell itself, and not from a program."""
    return bool(re.match(r"(?:\S*/)?-?(?:(?:ba|da|z)?sh|\(eval\)|cd):", output.strip().rpartition("\n")[2]))


def missing_programs(command_line: str, status: int | None, output: str) -> list[str]:
    """Return the programs that the command could not find and that are not on PATH.

    A complaint in the output is not enough, since the command may have printed an old log.
    """
    output, steps = clean(output), steps_of(command_line)
    called = [step.words[step.words[0] == "sudo" and len(step.words) > 1] for step in steps]
    blamed, complained_of = _names(_IN_ENGLISH, output), _names([_COMPLAINT], output)
    suspects = [name for name in (*blamed, *complained_of) if name in called]
    if status == NOT_FOUND_STATUS or (status and _MAKE_PASSES_IT_ON.search(output)):
        programs = [name for name in called if name != "cd"]
        silenced = programs if len(programs) == 1 and re.fullmatch(_NAME, programs[0]) and not output else []
        scripts = _SCRIPT.findall(command_line)
        suspects += blamed or [name for name in complained_of[-1:] if name not in scripts] or silenced
    suspects += [name for name in _names(_ON_WINDOWS, output) if name in called or status == NOT_FOUND_STATUS]
    if gateways := _RUNS_ELSEWHERE.findall(command_line):
        # A program that another machine lacks is no gap of this host.
        suspects = [name for name in suspects if name in gateways]
    return [name for name in dict.fromkeys(suspects) if not is_provided_by_shell(name) and not shutil.which(name)]


def _names(patterns: list[re.Pattern[str]], output: str) -> list[str]:
    return [match["name"] for pattern in patterns for match in pattern.finditer(output)]


def client_command() -> str:
    """Return the command that starts this client from the agent's shell.

    That is a full path if the client is only in a virtual environment, which may not be on the agent's PATH.
    """
    scripts = sysconfig.get_path("scripts")
    on_path = shutil.which("selfmodel")
    if on_path and (sys.prefix == sys.base_prefix or Path(on_path).parent != Path(scripts)):
        return "selfmodel"
    script = shutil.which("selfmodel", path=scripts)
    words = [Path(script).as_posix()] if script else [Path(sys.executable).as_posix(), "-m", "selfmodel_client"]
    return shlex.join(words)
