"""Finding the commands that an agent wrote wrongly, and the like command that then worked."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from posixpath import normpath
from typing import NamedTuple

from selfmodel_client.checks import complaints, statuses, tools
from selfmodel_client.checks.commands import (
    Call,
    Command,
    calls_of,
    compiled,
    domain_of,
    unquoted,
    without_redirections,
)
from selfmodel_client.checks.complaints import COMPLAINTS, Complaint
from selfmodel_client.checks.output import mistakes_of_any_tool, plain, sendable
from selfmodel_client.shared.mistakes import Mistake

SOON = 5  # The command that worked is among this many that follow.

_EDGE = 300  # A program that refuses its arguments says so first, and a line that stops there says so last.
_LONGEST_EXAMPLE, _LONGEST_OPTIONS = 100, 50
_BRACKETS = r"""^(?:'[^']*'|"[^"]*"|\\.|[^'"\\(])*+(?<![$=<>])\("""
_QUOTED = r"""'[^']*'|"(?:\\[\s\S]|[^"\\])*+\""""
_OPTIONAL = r"\[(-[^][]+)\]"
_TROUBLE = r"(?i)\b(?:error|fatal|usage|not found|no such|cannot)\b"
_COMMIT_RAN = (
    r"^(?:\[.+ [\da-f]{7,}\] |nothing (?:added )?to commit|no changes added to commit|Author identity unknown"
    r"|Aborting commit|husky - [\w-]+ (?:script|hook)|- hook id: |error: gpg failed to sign)"
)
# These words of a task's name say nothing of which part it checks.
_PLAIN_TASK = {"run", "test", "tests", "lint", "build", "compile", "type", "types", "check", "typecheck", "tsc"}
_CHOOSES = r"\b(?:p?npm|bun|turbo|cargo) (?:.* )?(?:--filter|-F|--workspace|-w|--package|-p)\b"
_HAS_VERBS = "git gh go cargo docker kubectl npm pnpm yarn bun uv poetry pip ruff golangci-lint mise brew aws gcloud"
_INTERPRETER = r"(?:ba|z)?sh|python[\d.]*|node|ruby|perl"
_TAKES_TEXT = ("sed", "awk", "perl", "echo", "printf", "python", "node", "ruby", "psql", "sqlite3")
_TEXT_OPTIONS = r"-[a-z]?m|--(?:message|body|title|notes|description|data|data-raw|prompt)|-d|<<<"
# A wrong argument to a program that is being written may be a test of it.
_OWN_PROGRAM = r"^(?:(?:go|cargo) run|(?:python|node|bun|tsx|ts-node|deno|ruby|bash|sh) (?:run )?\S*[./]\S|python -c)"


class Misuse(NamedTuple):
    mistake: Mistake
    failed_at: int  # These are indexes into the turn's commands.
    worked_at: int | None


class Refusal(NamedTuple):
    """A call that did not start, because of how it was written."""

    complaint: Complaint
    call: Call
    word: str


def misuses(commands: Sequence[Command], root: str = "") -> list[Misuse]:
    """Return the misuses among the commands of one turn."""
    found = []
    for at, command in enumerate(commands):
        if refusal := refusal_in(command):
            later = enumerate(commands[at + 1 : at + 1 + SOON], at + 1)
            worked_at, fix = next(((n, call) for n, each in later for call in _fixes(refusal, each)), (None, None))
            if fix or not _may_be_a_question(refusal):
                found.append(Misuse(_mistake(refusal, fix, command.output, root), at, worked_at))
    return found


def refusal_in(command: Command) -> Refusal | None:
    line, output = command.line, command.output
    is_sound = command.status == 0 and "|" not in line and ";" not in line and "\n" not in line
    if not output or (is_sound and not says_nothing_ran(output[:_EDGE])):
        return None
    if len(output) > 2 * _EDGE:
        output = f"{output[:_EDGE].rpartition(chr(10))[0] or output[:_EDGE]}\n{output[-_EDGE:]}"
    lowered = output.lower()
    for complaint in dict.fromkeys([complaint for clue, complaint in _CLUES if clue in lowered]):
        if match := compiled(complaint.pattern).search(plain(output)):
            word = next(filter(None, match.groups()), "")
            if refusal := _blamed(complaint, word, _all_calls(line), output):
                return refusal
    return None


def says_nothing_ran(output: str) -> bool:
    return any(each in output for each in tools.NOTHING_RAN)


_CLUES = [(clue, complaint) for complaint in COMPLAINTS for clue in complaint.clues]


def _all_calls(line: str) -> list[Call]:
    """Return the line's calls and their filters."""
    calls = calls_of(line)
    filters = [calls_of(" ".join(words)) for call in calls for words in call.filters]
    return [*calls, *(each[0] for each in filters if each)]


def _blamed(complaint: Complaint, word: str, calls: list[Call], output: str) -> Refusal | None:
    """Return the call that the complaint is about. A complaint that fits none may be from a log, or from a script."""
    if complaint is complaints.NO_PACKAGE:
        choosers = {" ".join(call.typed): call for call in calls if compiled(_CHOOSES).search(" ".join(call.typed))}
        suspects = [Refusal(complaint, call, "") for call in choosers.values() if len(choosers) == 1]
    elif complaint.programs:
        suspects = [
            Refusal(complaint, call, "") for call in calls if {call.program, _name(call)} & {*complaint.programs}
        ]
    elif complaint.kind == complaints.PROGRAM:
        suspects = [Refusal(complaint, call, word) for call in calls if word in (call.typed[0], call.program)]
    elif word and complaint is not complaints.NEEDS_OPTION:
        suspects = [Refusal(complaint, call, each) for call in calls for each in _spellings(word, call, complaint)[:1]]
    elif complaint is complaints.BRACKETS:
        words = [(call, each) for call in calls for each in call.typed[1:] if compiled(_BRACKETS).match(each)]
        suspects = [Refusal(complaint, call, unquoted(each)) for call, each in words[:1]]
    else:
        suspects = [Refusal(complaint, call, word) for call in calls if call.program not in ("cd", "export")]
    if complaint.kind in (complaints.OPTION, complaints.VALUE, complaints.TASK, complaints.TARGET):
        suspects = [each for each in suspects if not _only_passes_it_on(each.call, output)]
    is_sure = len({_name(each.call) for each in suspects}) == 1 or (word and complaint.kind == complaints.QUOTING)
    return suspects[0] if suspects and is_sure else None


def _spellings(word: str, call: Call, complaint: Complaint) -> list[str]:
    """Return the word as the call has it. Programs name an option with its dashes, or without them."""
    if complaint.kind == complaints.QUOTING:
        return [unquoted(each) for each in call.typed if unquoted(each) in (word, f"={word}")]
    if complaint.kind == complaints.TASK:
        return [word] if word == call.task or (not call.runner and word in call.words[1:3]) else []
    if complaint.kind == complaints.TARGET:
        return [word] if domain_of(call) and any(unquoted(each).endswith(word) for each in call.words[1:]) else []
    if complaint.kind == complaints.VALUE:
        return [word] if any(word in (each, *compiled(r"\w+").findall(each)) for each in call.words[1:]) else []
    options, bare = [each.partition("=")[0] for each in call.words[1:] if each[0] == "-"], word.lstrip("-")
    among_letters = len(bare) == 1 and any(bare in each for each in options if each[1:2] != "-")
    return [each for each in options if each.lstrip("-") == bare] or [f"-{bare}"] * among_letters


def _only_passes_it_on(call: Call, output: str) -> bool:
    """Say whether the complaint may be what a search found, what a test printed, or the project's own program's."""
    if call.program in ("grep", "rg", "echo"):
        return not compiled(rf"^(?:\S*{call.program}|error): ").search(output)
    if domain_of(call) == "tests" and mistakes_of_any_tool(output, ""):
        return True
    by_path = any("/" in each and each.endswith(f"/{call.program}") for each in call.typed[:3])
    is_own = by_path and not (call.tool or call.runner or call.typed[0].startswith(("/usr/", "/bin/", "/opt/")))
    return is_own or bool(compiled(_OWN_PROGRAM).match(" ".join(call.words)))


def _may_be_a_question(refusal: Refusal) -> bool:
    """Say whether the command may only have asked if a program or a file exists, as `ls *.md` does."""
    complaint, call, word = refusal
    if complaint is complaints.NO_MATCHES:
        is_for_the_program = word[0] == "-" or "?" in word or "[" in word or "(" in word or call.program == "find"
        return not is_for_the_program
    return complaint.kind == complaints.PROGRAM and complaint is not complaints.NOT_EXECUTABLE


def _fixes(refusal: Refusal, command: Command) -> Iterator[Call]:
    """Yield the calls of a later command that do much the same, and that are known to have worked."""
    calls = [] if says_nothing_ran(command.output) else _worked(command)
    yield from (call for call in calls if _is_like(refusal, call))
    for first, call in pairwise(calls) if refusal.complaint is complaints.NOT_EXECUTABLE else ():
        if first.program == "chmod" and call.typed[0] == refusal.word:
            yield call._replace(typed=[*without_redirections(first.typed), "&&", *call.typed])


def _worked(command: Command) -> list[Call]:
    calls, refusal = calls_of(command.line), refusal_in(command)
    if not calls or any(call.then in ("||", "&") for call in calls):
        return []
    ended_well = command.status == 0 and not refusal
    if ended_well and not compiled(_TROUBLE).search(command.output[:_EDGE]):
        return _all_calls(command.line)
    # Otherwise only the shell's rules can tell. In `a && b`, a worked if b ran.
    places = statuses.deciding(calls) if ended_well else []
    for at, call in enumerate(calls):
        if _name(call) == "git commit" and compiled(_COMMIT_RAN).search(command.output):
            places += statuses.chain_before(calls, at)
            break
    return [calls[at] for at in places if statuses.shows_status(calls, at)]


def _is_like(refusal: Refusal, call: Call) -> bool:
    complaint, failed, word = refusal
    before, after = ([*map(unquoted, without_redirections(each.typed))] for each in (failed, call))
    if without_redirections(failed.typed) == without_redirections(call.typed) or {"--help", "-h"} & {*after}:
        return False
    if complaint is complaints.NOT_EXECUTABLE:
        is_interpreted = compiled(_INTERPRETER).fullmatch(call.typed[0])
        return bool(is_interpreted) and [*map(normpath, after[1:])] == [*map(normpath, before)]
    if complaint is complaints.NEEDS_OPTION:
        options = {each.partition("=")[0].lstrip("-") for each in after if each[:1] == "-"}
        return word.lstrip("-") in options and {*before} <= {*after}
    if complaint.kind == complaints.PROGRAM:  # As python3 for python, or `uv run pytest` for pytest.
        is_same = call.words == failed.words or (after[0].rstrip("0123456789.") == word and after[1:] == before[1:])
        return is_same or (
            call.program == failed.program and after[0] != before[0] and call.words[1:2] == failed.words[1:2]
        )
    if call.program != failed.program or complaint.kind == complaints.TARGET:  # Another target is other work.
        return False
    if complaint.kind == complaints.TASK:
        if failed.runner and domain_of(failed):
            added = {*compiled(r"[^\W_]+").findall(call.task)} - {*compiled(r"[^\W_]+").findall(word)}
            return domain_of(call) == domain_of(failed) and call.task != word and added <= _PLAIN_TASK
        changed = [(old, new) for old, new in zip(before, after, strict=False) if old != new]
        return len(changed) == 1 and changed[0][0] == word and _likeness(*changed[0]) >= 0.7
    if _name(call) != _name(failed):
        return False
    if complaint.kind == complaints.QUOTING and word:
        return word in after and not any(each in call.typed for each in failed.typed if unquoted(each) == word)
    if word and word in after:  # It may have moved behind `--`, to reach the program that it was meant for.
        is_moved = "--" in after[: after.index(word)] and "--" not in takewhile(word.__ne__, before)
        return is_moved and {*after} == {*before, "--"}
    if complaint.kind == complaints.OPTION:
        operands = ([each for each in words if each[:1] != "-"] for words in (before, after))
        kept = [each in after for each in before if each[:1] == "-" and each.partition("=")[0] != word]
        return _likeness(*operands) >= 0.8 and 2 * sum(kept) >= len(kept)
    pieces = [compiled(r"\w+").findall(" ".join(words)) for words in (before, after)]
    return _likeness(*pieces) >= 0.85 or (len(before) <= 3 and after[: len(before)] == before)


def _likeness(one: Sequence[str], other: Sequence[str]) -> float:
    from difflib import SequenceMatcher  # Few turns need it.

    return SequenceMatcher(None, one[:200], other[:200]).ratio()


def _name(call: Call) -> str:
    """Return the program with its verbs, such as `git add` or `gh pr diff`."""
    if call.program not in _HAS_VERBS.split():
        return call.program
    words = call.words[3:] if call.words[1:2] == ["-C"] else call.words[1:]
    most = 2 if call.program in ("gh", "aws", "gcloud") and words[:1] != ["api"] else 1
    return " ".join([call.program, *takewhile(str.isalpha, words[:most])])


def _mistake(refusal: Refusal, fix: Call | None, output: str, root: str) -> Mistake:
    complaint, call, word = refusal
    if complaint is complaints.NO_MATCHES and ("(" in word or "[" in word):
        complaint = complaints.BRACKETS  # It is one habit, whichever shell complains.
    name = {complaints.PROGRAM: word, complaints.TASK: call.program}.get(complaint.kind) or _name(call)
    failed, worked = (_example(each, word, root) if each else "" for each in (call, fix))
    hint = _listed_options(call, output) if complaint is complaints.UNKNOWN_OPTION else ""
    text = sendable(f"{name}: {complaint.text.format(word=word)}{hint}", root)
    return Mistake(text, failed=failed, worked=worked * (worked[:_LONGEST_EXAMPLE] != failed[:_LONGEST_EXAMPLE]))


def _listed_options(call: Call, output: str) -> str:
    """Return a sentence with the options in the program's own line of usage, if that is whole and short."""
    usage = re.search(rf"(?im)^usage: {re.escape(_name(call))} (.+)\n(?![ \t])", f"{plain(output[: 2 * _EDGE])}\n")
    if not usage or "-" in compiled(_OPTIONAL).sub("", usage[1]):
        return ""
    listed = ", ".join(f"`{each}`" for each in compiled(_OPTIONAL).findall(usage[1]) if each != "-h")
    return f". Its options are {listed}" if 0 < len(listed) <= _LONGEST_OPTIONS else ""


def _example(call: Call, word: str, root: str) -> str:
    """Return the call without the messages, scripts and other text that it was given."""
    typed, words = without_redirections(call.typed) or call.typed, list[str]()
    for previous, each in zip(["", *typed], typed, strict=False):
        is_filter = call.program == "jq" or previous in ("--jq", "-q")
        is_text = call.program in _TAKES_TEXT or compiled(r"\s").search(each)
        if compiled(_TEXT_OPTIONS).fullmatch(previous) and "python" not in " ".join(words) and each[0] != "-":
            each = '"…"'
        elif is_text and not is_filter and unquoted(each) != word:
            each = compiled(_QUOTED).sub(lambda text: "…".join(text[0][0] * 2) if text[0][2:] else text[0], each)
        words.append(each)
    if word and len(" ".join(words)) > _LONGEST_EXAMPLE:  # The word that matters must not be cut off.
        keep = len(_name(call).split())
        words = [each if n < keep or word in unquoted(each) or each[0] == "-" else "…" for n, each in enumerate(words)]
    return sendable(compiled(r"…(?: …)+").sub("…", " ".join(words)), root)
