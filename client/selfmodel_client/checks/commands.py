"""Reading a command line: which programs it calls, and how much of each one's status and output gets through."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from selfmodel_client.checks import tools
from selfmodel_client.checks.tools import Runner, Tool
from selfmodel_client.shell import steps_of

_MOST_CALLS = 100
_WRAPPERS = {name.split()[0] for name in tools.WRAPPERS}
_SHELLS = ("sh", "bash", "zsh")


class Command(NamedTuple):
    """A command line that an agent's shell ran."""

    id: str
    line: str
    status: int | None  # This is None if the agent gives no status, or the command has not ended.
    output: str
    cut: bool = False  # The output's real end is lost.


class Call(NamedTuple):
    """A program that the line calls, together with the filters that its output is piped through."""

    typed: list[str]  # These are the words as they were written.
    words: list[str]  # These start at the program's name, and have no redirections or wrappers such as `uv run`.
    filters: list[list[str]]
    then: str  # This is the operator that follows. Several tasks of one runner are joined by a comma.
    is_grouped: bool
    tool: Tool | None = None
    runner: Runner | None = None
    task: str = ""

    @property
    def program(self) -> str:
        return self.words[0]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


def unquoted(word: str) -> str:
    return word.replace("\\", "").replace('"', "").replace("'", "")


@lru_cache(maxsize=256)
def calls_of(line: str) -> list[Call]:
    """Return the line's calls, or none if it is a long script."""
    steps = steps_of(line)
    if len(steps) > _MOST_CALLS:
        return []
    if len(steps) == 1 and (inner := _inner_line(steps[0].words)):
        return calls_of(inner)
    calls: list[Call] = []
    first_call: list[int] = []  # For each step, this is the index of the call that it starts or filters.
    piped = range(0)
    for step in steps:
        typed, words, then = step.words, _unwrapped(step.words), step.then
        if piped and not (_tool_of(words) or words[0] in tools.RUNNERS):
            first_call.append(piped.start)
            for at in piped:
                calls[at].filters.append(typed)
            calls[-1] = calls[-1]._replace(then=then)
        else:
            first_call.append(len(calls))
            calls += _identified(Call(typed, words, [], then, step.is_grouped))
        start = first_call[-1 if step.closes is None else step.closes]
        piped = range(start, len(calls)) if then == "|" else range(0)
    return calls if len(calls) <= _MOST_CALLS else []


def _inner_line(words: list[str]) -> str:
    """Return LINE from `bash -c 'LINE'`."""
    if len(words) != 3 or _name(words[0]) not in _SHELLS or words[1] not in ("-c", "-lc", "-ic"):
        return ""
    quote = words[2][0]
    return words[2][1:-1] if quote in "'\"" and words[2].count(quote) == 2 else ""


def _name(word: str) -> str:
    name = word.strip("'\"").rpartition("/")[2].partition("@")[0].removesuffix(".exe")
    return "python" if name.startswith("python") else name or word


def _unwrapped(typed: list[str]) -> list[str]:
    words = rest = without_redirections(typed) or typed
    for _ in range(10):
        words = [_name(rest[0]), *rest[1:]]
        if not (rest := _wrapped_by(words)):
            break
    return words


def _wrapped_by(words: list[str]) -> list[str]:
    """Return the command that these words only start, if they do."""
    if words[0] in ("pnpm", "yarn", "bun"):  # These start any program that the project has installed.
        rest = _after_options(words[1:], tools.RUNNERS[words[0]].valued)
        if rest[:1] in (["exec"], ["dlx"], ["x"]):
            return _after_options(rest[1:], "-p --package")
        return rest if rest and (_tool_of(rest) or rest[0] in ("turbo", "nx")) else []
    for length in (3, 2, 1) if words[0] in _WRAPPERS else ():
        if (wrapper := " ".join(words[:length])) in tools.WRAPPERS:
            rest = _after_options(words[length:], tools.WRAPPERS[wrapper])[wrapper in tools.CONTAINERS :]
            is_script = wrapper == "python" and "-m" not in words[:4] and not "".join(rest[:1]).endswith("manage.py")
            return [] if is_script else rest
    return []


def without_redirections(words: list[str]) -> list[str]:
    kept, skip = [], False
    for word in words:
        is_redirection = word.lstrip("12&")[:1] in ("<", ">")
        if not (skip or is_redirection):
            kept.append(word)
        skip = is_redirection and word[-1] in "<>"
    return kept


def _after_options(words: list[str], valued: str) -> list[str]:
    """Skip the leading options, assignments and numbers, such as a time limit."""
    at = 0
    while at < len(words):
        takes_a_value = words[at] in valued.split()
        if not (takes_a_value or words[at][0] in "-+0123456789" or "=" in words[at]):
            break
        at += 1 + takes_a_value
    return words[at:]


@cache
def _tools_by_program() -> dict[str, list[tuple[list[str], list[str], Tool]]]:
    table: dict[str, list[tuple[list[str], list[str], Tool]]] = {}
    for tool in tools.TOOLS:
        for program, *rest in map(str.split, tool.commands.split(",")):
            verbs, options = [word for word in rest if word[0] != "-"], [word for word in rest if word[0] == "-"]
            table.setdefault(program, []).append((verbs, options, tool))
    return table


def _tool_of(words: list[str]) -> Tool | None:
    for verbs, options, tool in _tools_by_program().get(words[0], ()):
        if _after_options(words[1:], "-C --cwd")[: len(verbs)] == verbs and all(each in words for each in options):
            return tool
    return None


def _identified(call: Call) -> list[Call]:
    """Name the call's tool or task. A runner that is given several tasks makes a call of each."""
    if tool := _tool_of(call.words):
        return [call._replace(tool=tool)]
    if runner := tools.RUNNERS.get(call.program):
        tasks, rest = list[str](), _after_options(call.words[1:], runner.valued)
        if rest and rest[0] in runner.verbs.split():
            rest = _after_options(rest[1:], runner.valued)
        while rest and (runner.takes_several or not tasks):
            tasks.append(unquoted(rest[0]))
            rest = _after_options(rest[1:], runner.valued)
        calls = [call._replace(runner=runner, task=task, filters=[], then=",") for task in tasks or [""]]
        return [*calls[:-1], calls[-1]._replace(then=call.then)]
    path = call.typed[call.program in _SHELLS and len(call.typed) > 1]
    *folders, name = path.split("/")
    if name.removesuffix(".sh") in tools.SCRIPTS and (
        name.endswith(".sh") or folders[-1:] in (["scripts"], ["script"]) or path in (f"bin/{name}", f"./bin/{name}")
    ):
        return [call._replace(runner=Runner(tells_failure=False), task=name.removesuffix(".sh"))]
    return [call]


def domain_of(call: Call) -> str:
    """Return the call's domain by the table of well-known commands, or "" if it is no check."""
    if not (call.tool or call.task):
        return ""
    words = (word.partition("=")[0] for word in call.words if not word.endswith("=false"))
    if any(word in tools.NO_CHECK or f"{call.program} {word}" in tools.NO_CHECK for word in words):
        return ""
    return call.tool.domain if call.tool else _domain_of_task(call.task)


@lru_cache(maxsize=256)
def _domain_of_task(task: str) -> str:
    name = compiled(r"[^a-z\d.]+").sub("-", task.lower()).strip("-")
    return next((domain for domain, pattern in tools.TASKS.items() if compiled(pattern).search(name)), "")
