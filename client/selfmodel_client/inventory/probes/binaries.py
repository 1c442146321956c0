"""Which programs are on PATH, and which of those work."""

import os
import re
import shutil
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from selfmodel_client.capabilities import SUBCOMMANDS, Item, distinct, make_item
from selfmodel_client.inventory.probes.process import Finished, run_briefly
from selfmodel_client.masking import mask_output
from selfmodel_client.shared.text import clean, shorten
from selfmodel_client.shell import is_provided_by_shell

DEFAULTS = (
    *("git", "uv", "pip", "python3", "node", "npm", "docker", "docker-compose", "ffmpeg", "jq", "yq", "curl"),
    *("wget", "gh", "rg", "fd", "make", "gcc", "cargo", "rustc", "go", "java", "mvn"),
)
TIME_LIMIT = 5.0
_VERSION_ARGUMENT = {"go": "version", "java": "-version", "ffmpeg": "-version"}
_CANNOT_RUN = (126, 127)
_VERSION = re.compile(r"\d+(?:\.\d+)+(?:[-+_~][\w.+~-]*\w|[a-z]+\d*)?|(?<=version )(?!go)\"?[\w.-]*\d[\w.-]*")


def locate(name: str) -> str:
    """Return the program's path, or else the path of a file of that name that cannot run, or else ""."""
    name = name.split()[0] if name in SUBCOMMANDS else name
    if found := shutil.which(name):
        return str(Path(found).absolute())
    candidates = (Path(folder, name).absolute() for folder in os.get_exec_path() if folder)
    # Unlike pathlib, os.path raises nothing for a name that is too long or a folder that we may not read.
    return next((str(path) for path in candidates if os.path.lexists(path) and not os.path.isdir(path)), "")  # noqa: PTH112


def locate_all(names: Iterable[str]) -> dict[str, str]:
    return {name: locate(name) for name in names}


def conclusive_names(paths: dict[str, str], program: str) -> list[str]:
    """Return the names for which the search of PATH is conclusive. The agent's shell may provide the others itself."""
    names = [name for name, path in paths.items() if path or not is_provided_by_shell(name, program)]
    return [item["name"] for item in distinct(map(make_item, names))]


def probe(paths: dict[str, str], trusted: Collection[str]) -> list[Item]:
    """Describe each binary that was found.

    Only the defaults and the `trusted` are run, since any other name may come from a skill or an error message.
    """

    def examine(name: str) -> Item:
        if problem := _visible_problem(Path(paths[name])):
            return make_item(name, path=paths[name], problem=problem)
        may_run = name in (*DEFAULTS, *SUBCOMMANDS, *trusted)
        return _try(name, paths[name]) if may_run else make_item(name, path=paths[name])

    with ThreadPoolExecutor(max_workers=32) as pool:
        return distinct(pool.map(examine, [name for name, path in paths.items() if path]))


def _visible_problem(path: Path) -> str:
    if not os.access(path, os.F_OK):
        return "its link leads nowhere"
    if not path.is_file() or not os.access(path, os.X_OK):
        return "it is not executable"
    interpreter = _interpreter_of(path)
    return f"its interpreter {interpreter!r} is missing" if interpreter and not shutil.which(interpreter) else ""


def _interpreter_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            first_line = file.readline(512)
    except OSError:
        return ""  # A program may be executable without being readable.
    words = re.findall(r"[^ \t\n\0]+", os.fsdecode(first_line[2:])) if first_line.startswith(b"#!") else []
    if len(words) > 1 and Path(words[0]).name == "env" and not words[1].startswith("-"):
        return str(words[1])
    return str(words[0]) if words else ""


def _try(name: str, path: str) -> Item:
    # A program that the user added may have no --version option, so only a failure to start counts against it.
    known = name in (*DEFAULTS, *SUBCOMMANDS)
    arguments = [name.split()[1], "version"] if name in SUBCOMMANDS else [_VERSION_ARGUMENT.get(name, "--version")]
    try:
        result = run_briefly([path, *arguments], TIME_LIMIT)
    except TimeoutError as error:
        return make_item(name, path=path, problem=f"it {error}" if known else "")
    except OSError as error:
        return make_item(name, path=path, problem=f"it cannot start: {error.strerror}")
    if result.status == 0:
        return make_item(name, path=path, version=_version_in(result))
    broken = known or result.status in _CANNOT_RUN or result.status < 0
    return make_item(name, path=path, problem=_complaint(result) if broken else "")


def _version_in(result: Finished) -> str:
    lines = clean(f"{result.stdout}\n{result.stderr}").splitlines()[:10]
    # A notice such as Java's "Picked up JAVA_TOOL_OPTIONS" may come first, with numbers of its own.
    lines = [line for line in lines if not line.lower().startswith(("picked up", "warning", "note"))]
    return next((match[0].strip('"') for line in lines if (match := _VERSION.search(line[:500]))), "")


def _complaint(result: Finished) -> str:
    first_line = mask_output(result.stderr.strip() or result.stdout).partition("\n")[0]
    return f"it exits with status {result.status}: {shorten(first_line, 200)}".removesuffix(": ")
