"""Judging the checks of a command line: by the exit status where that is the check's own, and else by the output."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple

from selfmodel_client.checks import complaints, statuses, tools
from selfmodel_client.checks.commands import Call, Command, calls_of, compiled, domain_of
from selfmodel_client.checks.misuse import refusal_in, says_nothing_ran
from selfmodel_client.checks.output import (
    ALL_FORMATS,
    after_results,
    by_lines,
    mistakes_in,
    passes_around,
    pattern_of,
    plain,
    results_in,
    sendable,
    telling_line,
    without_task_names,
)
from selfmodel_client.checks.tools import Format
from selfmodel_client.shared.mistakes import Mistake
from selfmodel_client.shell import NOT_FOUND_STATUS, ends_with_shell_error

_SEPARATORS = str.maketrans(dict.fromkeys("/;&|()<>'\"@", " "))
_TROUBLE = (
    r"(?i)(?<![\w/-])(?<!\b0 )(?<!no )(?:\w*error|errors|fail(?:ed|ures?)?|fatal|panic|cannot|not found|no such|killed"
    r"|terminated|aborted|usage|denied)\b(?![/.-]\w|:? 0\b)"
)
# Runners, installers and agents print these lines, whatever the result.
_NOISE = (
    r"(?i)^(?:> .*|\$ .*|\[[\w:.-]+\] \$ .*|npm (?:notice|warn).*|go: downloading .*|yarn run v.*|done in .*"
    r"|shell cwd was reset.*|\((?:no content|no output|empty|bash completed with no output)\)|\s*)(?:\n|\Z)"
)


class Check(NamedTuple):
    domain: str
    passed: bool | None  # This is None if it cannot be told.
    mistakes: list[Mistake]
    pattern: str  # This is the failure's one line, or "" if it has none.


def judge(command: Command, rules: dict[str, list[str]] | None = None, root: str = "") -> list[Check]:
    """Return a check for each domain whose command the line ran, or may have run.

    If a check failed and then passed, its failure comes first as a check of its own.
    `rules` has the command patterns of each domain, and replaces the table of well-known commands.
    """
    if rules is None and _keywords().isdisjoint(command.line.translate(_SEPARATORS).split()):
        return []
    calls, domains = _well_known(command.line) if rules is None else _by_rules(command.line, rules)
    if not domains:
        return []
    line = _Line(command, calls, domains)
    checks = []
    for domain, places in domains.items():
        results = {at: line.passed.get(at) for at in places if at not in line.not_run}
        if failed := [at for at, passed in results.items() if passed is False]:
            checks.append(line.failure(domain, failed, root))
        if results and all(results[max(results)] and _is_rerun(calls[at : max(results) + 1]) for at in failed):
            checks.append(Check(domain, results[max(results)], [], ""))
    return checks


def _is_rerun(calls: list[Call]) -> bool:
    """Say whether the last call checks what the first did, so that its pass replaces the first's failure."""
    first, last = (
        (call.tool, call.task, [word for word in call.words if word[0] != "-" or "=" in word])
        for call in (calls[0], calls[-1])
    )
    is_narrowed = tools.FEWER_TESTS & ({*calls[-1].words} - {*calls[0].words})
    return first == last and not is_narrowed and not any(call.program in ("cd", "pushd", "popd") for call in calls)


@cache
def _keywords() -> set[str]:
    """Return words of which each well-known check has one, so that other lines need not be parsed."""
    programs = {each.split()[0] for tool in tools.TOOLS for each in tool.commands.split(",")}
    return {*programs, *tools.RUNNERS, *(name + ending for name in tools.SCRIPTS for ending in ("", ".sh"))}


@lru_cache(maxsize=256)
def _well_known(line: str) -> tuple[list[Call], dict[str, list[int]]]:
    calls, domains = calls_of(line), dict[str, list[int]]()
    for at, call in enumerate(calls):
        if domain := domain_of(call):
            domains.setdefault(domain, []).append(at)
    return calls, domains


def _by_rules(line: str, rules: dict[str, list[str]]) -> tuple[list[Call], dict[str, list[int]]]:
    def matches(words: list[str], patterns: list[str]) -> bool:
        return any(fnmatchcase(" ".join(words), pattern) for pattern in patterns)

    calls, domains = calls_of(line), {}
    for domain, patterns in rules.items():
        places = [at for at, call in enumerate(calls) if matches(call.typed, patterns) or matches(call.words, patterns)]
        if places or matches(line.split(), patterns):  # A pattern may spell out a whole line.
            domains[domain] = places or list(range(len(calls)))
    return calls, {domain: places for domain, places in domains.items() if places}


class _Line:
    """Works out which of a line's calls passed, which failed, and which never ran. A call is known by its index."""

    def __init__(self, command: Command, calls: list[Call], domains: dict[str, list[int]]) -> None:
        self.command, self.calls = command, calls
        self.domains = {at: domain for domain, places in domains.items() for at in places}
        self.passed: dict[int, bool] = {}
        self.not_run: set[int] = set()
        self.stated: dict[int, dict[Format, bool]] = {}  # The results in the output that may be each check's.
        self.doubted: set[int] = set()  # The output may state their failure, or another call's pass.
        self.output = ""  # This and the tasks stay empty if the status says all, since reading the output is slow.
        self.failed_tasks, self.started_tasks = set[str](), set[str]()
        if command.status == 0:
            self.passed = {at: True for at in statuses.deciding(calls) if statuses.shows_status(calls, at)}
        is_idle = says_nothing_ran(command.output)
        if is_idle or not self.domains.keys() <= self.passed.keys():
            self._read_output()
            self._leave_out_what_never_started()
            self._follow_chains()
            self._share_out()
            self._judge_by_output()
            if command.status and not statuses.was_stopped(command):
                self._blame_for_status()
        # A run of nothing proves nothing.
        if is_idle:
            self._forget(at for at, call in enumerate(calls) if self.passed.get(at) and _runs_tasks(call))
        if _matched_no_test(command.output) and not command.cut:  # A cut or a pipe may hide the tests that ran.
            self._forget(at for at, call in enumerate(calls) if domain_of(call) == "tests" and not call.filters)

    def _forget(self, places: Iterable[int]) -> None:
        for at in places:
            self.passed.pop(at, None)

    def _read_output(self) -> None:
        self.output = plain(self.command.output)
        if any(call.runner for call in self.calls):
            if any(clue in self.output for clue in tools.TASK_FAILED_CLUES) and not statuses.was_stopped(self.command):
                self.failed_tasks = _names(tools.TASK_FAILED, self.output)
            if len(self.calls) > 1:
                self.started_tasks = _names(tools.TASK_STARTED, self.output)
            self.output = without_task_names(self.output)
        known = {at: _formats_of(self.calls[at]) for at in sorted(self.domains)}
        # A task may run any tool, but what another call explains is that call's.
        others = _formats_beside(tuple(known.values()))
        for at, formats in known.items():
            self.stated[at] = results_in(self.output, formats if self.calls[at].tool else formats + others)

    def _leave_out_what_never_started(self) -> None:
        silent = [at for at in self.domains if not self.stated[at] and at not in self.passed]
        if self.command.status and ends_with_shell_error(self.output) and self.output.strip().count("\n") < 2:
            self.not_run.update(at for at in silent if at in statuses.deciding(self.calls))
        if refusal := refusal_in(self.command):
            for at, call in enumerate(self.calls):
                has_run = self.stated.get(at) and refusal.complaint.kind != complaints.TARGET
                if call.typed == refusal.call.typed and not has_run:
                    self.not_run.add(at)
                    if silent and at not in self.passed:
                        self._stop_after(at)

    def _follow_chains(self) -> None:
        """In `a && b`, a passed if b ran."""
        calls, seen = self.calls, set[Format]()
        for at, call in enumerate(calls):
            stated = self.stated.get(at, {})
            is_named = call.task and (call.task in self.started_tasks or call.task in self.failed_tasks)
            if is_named or stated.keys() - seen or statuses.was_echoed(call, self.command.line, self.output):
                self._pass_before(at)
            seen |= stated.keys()

    def _share_out(self) -> None:
        """Where several calls print in one format, let none keep a result that may be another's."""
        readers: dict[Format, list[int]] = {}
        for at, stated in self.stated.items():
            for each in stated if at not in self.not_run else ():
                readers.setdefault(each, []).append(at)
        shared = {each: places for each, places in readers.items() if len(places) > 1}
        for each, places in shared.items():
            unjudged = [at for at in places if at not in self.passed]
            if not self.stated[places[0]][each]:
                self._share_failure(each, places, shared)
            elif not each.passes_in_parts and passes_around(self.output, each)[0] < len(places):
                self.doubted.update(at for at in unjudged if self.calls[at].tool)
                for at in unjudged:
                    del self.stated[at][each]

    def _share_failure(self, tool: Format, places: list[int], shared: Collection[Format]) -> None:
        """Leave a failure with the one call that printed it, if its readers are of several domains."""
        before, after = passes_around(self.output, tool)
        last = places[-1]
        if after and not (before or tool.passes_in_parts) and self.calls[last].tool:
            self.stated[last][tool], places = True, places[:-1]
        suspects = [at for at in places if at not in self.passed]
        if len({self.domains[at] for at in suspects}) < 2:
            return
        # A tool that passed before the first failure was printed did not print it.
        left = [at for n, at in enumerate(places) if at in suspects and not (n < before and self.calls[at].tool)]
        owner = self._owner_among(left, shared)
        for at in suspects:
            if at != owner:
                del self.stated[at][tool]
                self.doubted.add(at)

    def _owner_among(self, suspects: list[int], shared: Collection[Format]) -> int | None:
        """Return the call that printed a failure which any of these could have printed, if that can be told."""
        for at in suspects:
            own = [each for each, passed in self.stated[at].items() if not passed and each not in shared]
            if (own and not mistakes_in(self.output, own)) or (not own and self._is_blamed(at)):
                return at  # It is known to have failed, and nothing else says why.
        for first in suspects[:1]:
            stops = statuses.shows_status(self.calls, first)
            if all(stops and first in statuses.chain_before(self.calls, at) for at in suspects[1:]):
                return first
        return None

    def _is_blamed(self, at: int) -> bool:
        if self.calls[at].runner and self._runner_blames(at):
            return True
        has_status = statuses.suspects(self.calls) == [at] and statuses.shows_status(self.calls, at)
        return has_status and bool(self.command.status) and not statuses.was_stopped(self.command)

    def _judge_by_output(self) -> None:
        for at in range(len(self.calls)):
            if at not in self.passed and at not in self.not_run and (result := self._by_output(at)) is not None:
                self.passed[at] = result
                if not result:
                    self._stop_after(at)

    def _pass_before(self, at: int) -> None:
        for each in statuses.chain_before(self.calls, at):
            if statuses.shows_status(self.calls, each):
                self.passed[each] = True

    def _stop_after(self, at: int) -> None:
        if statuses.shows_status(self.calls, at):
            later = range(at + 1, len(self.calls))
            self.not_run.update(each for each in later if at in statuses.chain_before(self.calls, each))

    def _blame_for_status(self) -> None:
        """Give a failing status that nothing else explains to its suspects, if they are of one domain."""
        if self.command.status != NOT_FOUND_STATUS and ends_with_shell_error(self.output):
            return
        suspects = statuses.suspects(self.calls)
        if self.not_run.intersection(suspects) or any(self.passed.get(at) is False for at in suspects):
            return  # The status is explained.
        # If every call seemed to pass, the last failed after saying so, as pytest does for too little coverage.
        left = [at for at in suspects if at not in self.passed] or suspects[-1:] * (len(suspects) == 1)
        if len({self.domains.get(at) for at in left}) == 1 and all(
            statuses.shows_status(self.calls, at) for at in left
        ):
            self.passed[left[0]] = False
            self._stop_after(left[0])

    def _by_output(self, at: int) -> bool | None:
        call, stated = self.calls[at], self.stated.get(at, {})
        if (status := statuses.echoed_status(self.calls, at, self.output)) is not None:
            return None if statuses.was_stopped(self.command._replace(status=status)) else status == 0
        if False in stated.values() or (call.runner and self._runner_blames(at)):
            return False
        if at not in self.domains or (at in self.doubted and not (call.tool and stated)):
            return None
        has_summary = any(not each.passes_in_parts for each in stated)
        if call.tool and has_summary:
            return True
        formats = call.tool.formats[:1] if call.tool else list(stated)
        is_seen = statuses.end_is_seen(call, self.command, formats[0].every_failure if len(formats) == 1 else "")
        # A task may go on to another tool after a summary, but a task of tests seldom does.
        is_summed_up = self.domains[at] == "tests" and has_summary and stated.keys() <= {*_formats_in("tests")}
        is_cut = self.command.cut or statuses.was_stopped(self.command) or any("head" in each for each in call.filters)
        if not is_seen and (is_cut or not is_summed_up):
            return None
        if call.tool and stated:
            return True
        return True if self._ended_quietly(at) else None

    def _runner_blames(self, at: int) -> bool:
        tasks = [call.task for call in self.calls if call.runner]
        started = [task for task in tasks if task in self.started_tasks and "," not in self.calls[at].then]
        if self.failed_tasks.intersection(filter(None, tasks)):
            return self.calls[at].task in self.failed_tasks
        # The failure has no name, or has that of a task's own part. If a pipe let the line go on, it may be any task's.
        is_piped = any(call.filters for call in self.calls[:-1] if call.runner)
        return bool(self.failed_tasks) and (len(tasks) == 1 or (started[-1:] == [self.calls[at].task] and not is_piped))

    def _ended_quietly(self, at: int) -> bool:
        """Say whether a call whose end is seen has passed, since it would have said so if it had failed."""
        call, stated = self.calls[at], self.stated[at]
        # A line that failed may have stopped before the call, unless only the call's own grep can have failed.
        has_run = not self.command.status or stated or call.task in self.started_tasks
        if statuses.may_be_skipped(self.calls, at) or not (has_run or self._only_grep_failed(at)):
            return False
        if call.runner and self.failed_tasks:
            return bool(stated) and self.failed_tasks <= {each.task for each in self.calls if each.task}
        said = compiled(_NOISE).sub("", self.output)
        if call.runner and (stated or (call.runner.tells_failure and not {"-s", "--silent"} & {*call.words})):
            rest = after_results(said, stated).splitlines()[-3:]
            return bool(self.output.strip()) and not any(map(compiled(_TROUBLE).search, rest))
        is_quiet = call.tool.is_quiet if call.tool else call.runner and self.domains[at] != "tests"
        others_print = sum(each.program not in ("cd", "export") for each in self.calls) > 1
        return bool(is_quiet) and (not said or (others_print and not compiled(_TROUBLE).search(said)))

    def _only_grep_failed(self, at: int) -> bool:
        return self.command.status == 1 and bool(self.calls[at].filters) and statuses.suspects(self.calls) == [at]

    def failure(self, domain: str, failed: list[int], root: str) -> Check:
        formats = dict.fromkeys(each for at in failed for each, passed in self.stated[at].items() if not passed)
        # Lines that name no tool may be another failed call's.
        is_alone = all(passed or at in failed for at, passed in self.passed.items()) and self.doubted <= {*failed}
        mistakes = mistakes_in(self.output, formats, root) if formats or is_alone else []
        if mistakes:
            return Check(domain, False, mistakes, pattern_of(mistakes[0]))
        # If a known tool's names were cut off, an error among its logs would be a false cause.
        is_explained = is_alone and not formats and not self.command.cut
        line = telling_line(self.output, must_be_error=True) if is_explained else ""
        ending = f"exited {self.command.status}" if self.command.status else "failed"
        return Check(domain, False, [], line and sendable(f"{self.calls[failed[-1]].program} {ending}: {line}", root))


def _runs_tasks(call: Call) -> bool:
    return bool(call.runner) or "pnpm" in call.typed  # `pnpm --filter web exec vitest` may find no package either.


def _matched_no_test(output: str) -> bool:
    """Say whether a filter matched no test, and the output shows no other test's result."""
    if not any(clue in output for clue in tools.NO_TEST_MATCHED_CLUES):
        return False
    rest, found = by_lines(tools.NO_TEST_MATCHED).subn("", without_task_names(plain(output)))
    return bool(found) and not results_in(rest, _formats_in("tests"))


def _formats_of(call: Call) -> tuple[Format, ...]:
    return call.tool.formats if call.tool else _formats_in(domain_of(call))


@cache
def _formats_in(domain: str) -> tuple[Format, ...]:
    return tuple(dict.fromkeys(each for tool in tools.TOOLS if tool.domain == domain for each in tool.formats))


@lru_cache(maxsize=256)
def _formats_beside(claimed: tuple[tuple[Format, ...], ...]) -> tuple[Format, ...]:
    return tuple(each for each in ALL_FORMATS if not any(each in formats for formats in claimed))


def _names(pattern: str, output: str) -> set[str]:
    return {next(filter(None, match.groups()), "") for match in by_lines(pattern).finditer(output)}
