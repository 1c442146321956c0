"""Wording what was learned: as Markdown that also reads well on a terminal, or as JSON."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from selfmodel_client.learning.summary import Key, Summary
from selfmodel_client.projects import SHELL
from selfmodel_client.settings import PROGRAMS
from selfmodel_client.shared.block_layout import Parts, RankedTexts, compose, estimate_tokens
from selfmodel_client.shared.markdown import cell
from selfmodel_client.shared.mistakes import ENOUGH_SESSIONS
from selfmodel_client.shared.text import counted, one_line, shorten

_MOST_ROWS, _MISTAKE_LENGTH = 15, 72
_COUNTS = ("turns", "judged", "successes", "firstTime")


def as_json(summary: Summary, told: Collection[Key]) -> dict[str, object]:
    mistakes = []
    for key, group in summary.commonest():
        text, rule, failed, worked, _ = group.form()
        texts = {"rule": rule or None, "text": text, "failed": failed or None, "worked": worked or None}
        counts = {"domain": key[0], "sessions": len(group.sessions), "calls": group.calls}
        mistakes.append(texts | counts | {"told": key in told, "url": None})
    domains = {name: {each: counts[each] for each in _COUNTS} for name, counts in summary.domains.items()}
    return {"sessions": len(summary.sessions), "domains": domains, "mistakes": mistakes}


def as_text(project: str, summary: Summary) -> str:
    programs = " and ".join(title for name, title in PROGRAMS.items() if name in summary.programs)
    days = " to ".join(dict.fromkeys(_day(at) for at in (summary.first, summary.last) if at))
    scope = ", ".join(filter(None, [f"{counted(len(summary.sessions), 'session')} of {programs}", days]))
    heading = f"## {one_line(project) or 'Outside any repository'}: {scope}"
    if not summary.domains:
        return f"{heading}\n\nFound no shell command, so there is nothing to judge."
    return "\n\n".join([heading, _checks(summary), *_mistakes(summary), *_block(summary.told())])


def _checks(summary: Summary) -> str:
    rows = []
    for name, counts in sorted(summary.domains.items(), key=lambda each: (each[0] == SHELL, -each[1]["turns"])):
        turns, judged, successes, first_time = (counts[each] for each in _COUNTS)
        shares = [_share(part, judged) for part in (first_time, successes)]
        rows.append([name, *shares, f"{judged:,} of {turns:,}"])
    return _table(["Domain", "Right first time", "Succeeded", "Turns judged"], rows, texts=1)


def _mistakes(summary: Summary) -> list[str]:
    repeated = [(key, group) for key, group in summary.commonest() if len(group.sessions) >= ENOUGH_SESSIONS]
    if not repeated:
        return [f"Found {counted(len(summary.groups), 'mistake')}, and none has come in {ENOUGH_SESSIONS} sessions."]
    rows = []
    for (domain, _), group in repeated[:_MOST_ROWS]:
        name = shorten(group.form().name, _MISTAKE_LENGTH)
        rows.append([name, domain, f"{len(group.sessions):,}", f"{group.calls:,}"])
    calls = counted(sum(group.calls for _, group in repeated), "tool call")
    lead = f"{counted(len(repeated), 'mistake')} came in {ENOUGH_SESSIONS} sessions or more, at a cost of {calls}"
    lead += f". The {_MOST_ROWS} commonest:" if len(repeated) > _MOST_ROWS else ":"
    return [lead, _table(["Mistake", "Domain", "Sessions", "Tool calls"], rows, texts=2)]


def _block(told: Mapping[Key, str]) -> list[str]:
    if not told:
        rule = f"the same broken rule or misused command in {ENOUGH_SESSIONS} sessions"
        return [f"Nothing would be told to the agent yet. That takes {rule}."]
    block = compose(Parts([], mistakes=RankedTexts(list(enumerate(told.values())), len(told)))).text
    return [
        f"The agent would be told this, in about {estimate_tokens(block)} tokens:",
        f"```\n{block}\n```",
    ]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, texts: int) -> str:
    """The first columns hold `texts`, and the rest hold numbers."""
    cells = [list(map(cell, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width if n < texts else "-" * (width - 1) + ":" for n, width in enumerate(widths)])
    padded = ([(text.ljust if n < texts else text.rjust)(widths[n]) for n, text in enumerate(row)] for row in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def _share(part: int, whole: int) -> str:
    """Round down, as the dashboard does."""
    return f"{100 * part // whole}%" if whole else "cannot tell"


def _day(at: str) -> str:
    day = datetime.fromisoformat(at).astimezone()
    return f"{day.day} {day:%b %Y}"
