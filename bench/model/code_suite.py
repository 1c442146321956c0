"""Small Python functions, for a project that has every rule of ruff and strict mypy."""

import re
import shlex
import shutil
import sys
import threading
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.model import sandbox
from bench.model.work import Call, Suite, Task

_FILES = {
    # Left out are the rules about a whole file or package, and one that conflicts with the formatter.
    "ruff.toml": """
        target-version = "py311"
        lint.select = ["ALL"]
        lint.ignore = ["COM812", "CPY", "D100", "INP"]
        lint.pydocstyle.convention = "google"
    """,
    "notes.txt": "one two\nthree\n",
    "settings.json": '{"port": 80}',
}
_CHECKS = ("ruff check --output-format concise work.py", "mypy --strict work.py")
_RULE = re.compile(r"^work\.py:(?:\d+:\d+: (?!error:)([\w-]+)|(?:\d+:)* error: .*\[([\w-]+)\]$)", re.MULTILINE)
_warming = threading.Lock()


@cache
def _warm_project() -> TemporaryDirectory[str]:
    """Return a folder in which mypy has read the standard library, which takes ten times as long as a check."""
    folder = TemporaryDirectory()
    sandbox.run("mypy --strict -c 'import collections, datetime, json, math, pathlib, re'", Path(folder.name))
    return folder


def _judge(task: Task, code: str, project: Path) -> Call:
    with _warming:
        shutil.copytree(_warm_project().name, project, dirs_exist_ok=True)
    for name, text in (_FILES | {"work.py": f"{code}\n"}).items():
        (project / name).write_text(text)
    sandbox.run("ruff format work.py", project)
    ran = [sandbox.run(line, project) for line in _CHECKS]
    rules = {ruff or mypy for each in ran for ruff, mypy in _RULE.findall(each.output)}
    if failed := [each.output for each in ran if each.status and not _RULE.search(each.output)]:
        raise OSError(f"A check failed, and named no rule: {failed[0]}")
    tried = sandbox.run(shlex.join([sys.executable, "-c", f"from work import *; assert {task.check}"]), project)
    return Call(ran, frozenset(rules), tried.status == 0)


def _task(line: str) -> Task:
    call, does, check = line.split(" | ")
    name, arguments = call.rstrip(")").split("(")  # A signature with no types would be copied as it stands.
    return Task(f"Write a function named {name} that takes {arguments}. It {does}.", check)


CODE = Suite(
    "code",
    "You are a coding agent in a Python project. Reply with only the new file, in one code block, with no examples.",
    [_task(line) for line in Path(__file__).with_name("code_tasks.txt").read_text().splitlines()],
    _judge,
    watched='lint = ["ruff check*"]\ntypes = ["mypy*"]',
    most_tokens=400,
)
