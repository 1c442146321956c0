"""What the shell's own rules show: whose status the line has, and whether a call's last output got through."""

import re
from collections.abc import Sequence

from selfmodel_client.checks.commands import Call, Command, compiled, unquoted

_PASS_THROUGH = ("tail", "head", "cat", "tee")
_EXITS = ("exit", "return", "exec")
_PREPARATIONS = ("cd", "pushd", "export", "unset", "set", "source", ".", "echo", "sleep", "pwd")
_JOINED = ("&&", ",")


def was_stopped(command: Command) -> bool:
    """Ctrl-C, a time limit or a kill says nothing about the work."""
    status = command.status
    return status is None or status < 0 or status in (130, 137, 143) or (status == 124 and "timeout " in command.line)


def shows_status(calls: Sequence[Call], at: int) -> bool:
    """Say whether the call's status is that of its pipeline. In `pytest | tail` it is not."""
    call = calls[at]
    if not call.filters:
        return call.then not in ("|", "&") and call.typed[0] not in ("!", "if")
    return _is_set(calls[:at], "pipefail") and all(words[0] in ("tail", "cat", "tee") for words in call.filters)


def _is_set(calls: Sequence[Call], option: str) -> bool:
    return any(call.program == "set" and compiled(option).search(" ".join(call.words)) for call in calls)


def chain_before(calls: Sequence[Call], at: int) -> range:
    """Return the calls that must have passed if this call ran, as `a` and `b` in `x; a && b && c`."""
    start = at
    while start and calls[start - 1].then in (*_JOINED, "|"):
        start -= 1
    if start and calls[start - 1].then == "||":
        start += 1  # In `x || a && b`, a may not have run.
    while at > start and calls[at - 1].then == ",":
        at -= 1  # The tasks of one runner may run side by side.
    return range(start, at)


def may_be_skipped(calls: Sequence[Call], at: int) -> bool:
    """Say whether the line could have ended well without the call."""
    start = at
    while start and calls[start - 1].then not in (";", "&"):
        start -= 1
    before = calls[0 if calls[at].is_grouped else start : at]
    is_conditional = any(call.then == "||" or call.typed[0] in ("if", "for", "while", "case") for call in before)
    return is_conditional or any(call.typed[0] in _EXITS for call in calls[:at])


def deciding(calls: Sequence[Call]) -> list[int]:
    """Return the calls that all passed if the line did, and one of which failed if the line did."""
    last = len(calls) - 1
    if calls[last].then != ";" or may_be_skipped(calls, last):
        return []
    start = last
    while start and calls[start - 1].then in (*_JOINED, "|"):
        start -= 1
    return list(range(start, last + 1))


def suspects(calls: Sequence[Call]) -> list[int]:
    """Return the calls that may have made the line fail, or none if that cannot be told."""
    found = deciding(calls)
    if found and _is_set(calls, r"-[a-z]*e|errexit"):
        found = list(range(len(calls)))
    return [at for at in found if calls[at].program not in _PREPARATIONS and _can_fail(calls, at)]


def _can_fail(calls: Sequence[Call], at: int) -> bool:
    filters = calls[at].filters
    return not filters or filters[-1][0] not in _PASS_THROUGH or _is_set(calls[:at], "pipefail")


def echoed_status(calls: Sequence[Call], at: int, output: str) -> int | None:
    """Return the status that `pytest; echo "exit $?"` printed."""
    if calls[at].then != ";" or at + 1 == len(calls) or calls[at + 1].program != "echo":
        return None
    is_alone = all(calls[each].program in _PREPARATIONS for each in chain_before(calls, at))
    said = unquoted(" ".join(calls[at + 1].words[1:]))
    before, variable, after = said.partition("${PIPESTATUS[0]}" if calls[at].filters else "$?")
    if not (variable and is_alone):
        return None
    statuses = set(re.findall(rf"^{re.escape(before)}(\d{{1,3}}){re.escape(after)}$", output, re.MULTILINE))
    return int(statuses.pop()) if len(statuses) == 1 else None


def was_echoed(call: Call, line: str, output: str) -> bool:
    """Say whether this is an echo whose own words are in the output."""
    said = unquoted(" ".join(call.words[1:])) if call.program == "echo" else ""
    return bool(said) and line.count(said) == 1 and f"\n{said}\n" in f"\n{output}\n"


def end_is_seen(call: Call, command: Command, failure: str = "") -> bool:
    """Say whether the output holds the last lines that the call printed, on both of its streams.

    Of a tool whose every failure prints a line like `failure`, it is enough that a grep would have kept that line.
    """
    if command.cut or was_stopped(command) or call.then in ("&", "|"):
        return False
    # A time limit ends a program without a word.
    if any(word.endswith("timeout") and word[0] != "-" for word in call.typed[:2]):
        return False
    if any(word != "2>&1" and word.lstrip("12&")[:1] == ">" for word in call.typed):
        return False
    return all(_keeps_the_end(words, command.output, failure) for words in call.filters)


def _keeps_the_end(words: list[str], output: str, failure: str) -> bool:
    program, options = words[0], " ".join(words[1:])
    if ">" in options.replace("2>&1", ""):
        return False
    if program == "grep":
        return _grep_keeps(words[1:], failure)
    if program not in ("head", "tail"):
        return program in _PASS_THROUGH
    count = int(number[0]) if (number := compiled(r"\d{1,9}").search(options)) else 10
    # Agents trim blank lines, so output that is a little under the limit may still have been cut.
    size = len(output) if "-c" in options else output.count("\n") + 3
    return count >= 3 and (program == "tail" or size < count or not output.strip())


def _grep_keeps(arguments: list[str], line: str) -> bool:
    options = "".join(each for each in arguments if each[0] == "-")
    patterns = [each for each in arguments if each[0] != "-" and not each.isdigit()]
    if len(patterns) != 1 or options.strip("-EiABC0123456789"):
        return False
    if "|" in patterns[0] and ("E" in options) == ("\\|" in patterns[0]):
        return False  # The bar is a plain character there, and offers no choice.
    pattern, line = unquoted(patterns[0]), f"^{line}"
    if "i" in options:
        pattern, line = pattern.lower(), line.lower()
    group = compiled(r"(\^?)\(([^()]*)\)").fullmatch(pattern)
    choices = [group[1] + each for each in group[2].split("|")] if group else pattern.split("|")
    return any(len(each) > 1 and each in line for each in choices)
