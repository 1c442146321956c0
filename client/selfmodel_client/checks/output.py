"""Reading a program's output: the result that it states, the mistakes that it names, and its most telling line."""

import re
from collections.abc import Collection, Iterable
from functools import cache

from selfmodel_client.checks import tools
from selfmodel_client.checks.commands import compiled
from selfmodel_client.checks.rule_examples import ruff_example
from selfmodel_client.checks.tools import Format
from selfmodel_client.masking import mask_output
from selfmodel_client.shared.mistakes import MOST_PER_OUTCOME, Mistake
from selfmodel_client.shared.text import one_line, shorten

PATTERN_LENGTH = 200
ALL_FORMATS = tuple(dict.fromkeys(each for tool in tools.TOOLS for each in tool.formats))

_LONGEST_LINE = 1000
_COLOUR = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B|\x1b\]8;[^\x07\x1b]*(?:\x07|\x1b\\)"
# Runners that work in parallel put the task's name before each line.
_TASK = r"(?:test|lint|build|type|check)[\w:-]*"
_PREFIX = rf"^(?:\[{_TASK}\] |(?:[@\w/.-]++[: ])?{_TASK}:(?: |$))"
_ERROR_WORDS = r"(?i)error|fail|fatal|exception|panic|denied|not found|cannot|no such"
# A line that only counts failures, or passes on another program's failure, makes a useless lesson. A line of source
# code must not be sent.
_USELESS = (
    r"^[=\s-]*(?:Found )?\d+ (?:failed|errors?|issues?)\b|^FAIL\b|^[\W_FEsx]*(?:\d+%\])?$|^[=_-]{3}|^exit status"
    r"|^✖ \d+ problem|^Test(?: Suite)?s: |^test result: |^error: (?:could not compile|test failed)"
    r"|^(?:\s|>\s|\d+ +[|+-])"
    rf"|^npm (?:error|ERR!) (?:code|path|workspace|location|command|A complete)|{tools.TASK_FAILED}"
)


@cache
def by_lines(pattern: str) -> re.Pattern[str]:
    """Compile a pattern for `plain` output. A search for a line break is several times faster than one for ^."""
    return compiled(re.sub(r"(?<!\[)\^", r"\\n", pattern))


def plain(output: str) -> str:
    """Return the output with no colours, no very long lines, and a line break before its first line."""
    if "\x1b" in output:
        output = compiled(_COLOUR).sub("", output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    if len(output) > _LONGEST_LINE and max(map(len, lines := output.split("\n"))) > _LONGEST_LINE:
        # The cut is at a space, since half a secret is not recognised.
        output = "\n".join(_start_of(line) if len(line) > _LONGEST_LINE else line for line in lines)
    return f"\n{output}"


def _start_of(line: str) -> str:
    return line[:_LONGEST_LINE].rpartition(" ")[0] + " …"


def without_task_names(output: str) -> str:
    return by_lines(_PREFIX).sub("\n", output)


def results_in(output: str, formats: Iterable[Format]) -> dict[Format, bool]:
    """Return whether each tool passed, for those whose result the output states."""
    results = {}
    for each in formats:
        for clue in each.clues:
            if clue in output:
                if by_lines(each.failed).search(output):
                    results[each] = False
                elif each.passed and by_lines(each.passed).search(output):
                    results[each] = True
                break
    return results


def passes_around(output: str, tool: Format) -> tuple[int, int]:
    """Count the tool's passes before its first failure, and after its last."""
    passes = [match.start() for match in by_lines(tool.passed).finditer(output)] if tool.passed else []
    failures = [match.start() for match in by_lines(tool.failed).finditer(output)] or [len(output)]
    return sum(at < failures[0] for at in passes), sum(at > failures[-1] for at in passes)


def after_results(output: str, passed: Iterable[Format]) -> str:
    """Return what follows the last line in which one of these tools says that it passed."""
    ends = [match.end() for each in passed for match in by_lines(each.passed).finditer(output)]
    return output[max(ends) :].partition("\n")[2] if ends else output


def mistakes_in(output: str, formats: Collection[Format], root: str = "", *secrets: str) -> list[Mistake]:
    """Return the mistakes in a failed run's output, with each rule once. `formats` are those that stated a failure."""
    found: dict[str, tuple[str, str]] = {}
    patterns = [pattern for each in formats for pattern in each.mistakes] if formats else [tools.ANY_TOOL]
    for match in (match for pattern in dict.fromkeys(patterns) for match in by_lines(pattern).finditer(output)):
        fields = match.groupdict()
        text, rule = fields.get("text") or f"{fields['test']} failed", fields.get("rule") or ""
        found.setdefault(rule or text, (text, rule))
    # A rule can be told, so rules are the last to be left out.
    kept = sorted(found.values(), key=lambda each: not each[1])[:MOST_PER_OUTCOME]
    examples = {rule: shorten(ruff_example(rule), PATTERN_LENGTH) for _, rule in kept if tools.RUFF in formats}
    named = (Mistake(sendable(text, root, *secrets), rule, worked=examples.get(rule, "")) for text, rule in kept)
    return list(dict.fromkeys(named))


def mistakes_of_any_tool(output: str, root: str, *secrets: str) -> list[Mistake]:
    """Return the mistakes in the output of a command that is known to have failed."""
    output = without_task_names(plain(output))
    failed = [each for each, passed in results_in(output, ALL_FORMATS).items() if not passed]
    return mistakes_in(output, failed, root, *secrets)


def pattern_of(mistake: Mistake) -> str:
    return shorten(mistake.name, PATTERN_LENGTH)


def telling_line(output: str, *, must_be_error: bool = False) -> str:
    """Return the last line that speaks of an error, or else the last that says anything."""
    lines = (line for line in reversed(output.splitlines()) if not compiled(_USELESS).search(line))
    last = ""
    for line in lines:
        if compiled(_ERROR_WORDS).search(line):
            return line
        last = last or line
    return "" if must_be_error else last


def sendable(text: str, root: str = "", *secrets: str) -> str:
    """Return the text masked, short, and with paths that are relative to the project."""
    if (root := root.rstrip("/\\")) and root in text:
        text = re.sub(rf"(?<![\w.-]){re.escape(root)}(?:([/\\])|(?![\w.-]))", lambda path: "" if path[1] else ".", text)
    text = compiled(r"(?<![\w.-])/(?:Users|home)/[^/\s]+").sub("~", text)
    return shorten(one_line(mask_output(text, *secrets)), PATTERN_LENGTH)
