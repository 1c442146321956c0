"""A finished review as Markdown."""

from collections.abc import Iterator
from typing import Any

from django.utils import timezone

from reliability.audit.costliest import mistake_sentence
from reliability.audit.decisions import in_local_time
from reliability.audit.handover import Handover
from reliability.models import Review
from reliability.scoring.score import percent_text
from selfmodel_common.shared.markdown import literal
from selfmodel_common.times import in_site_zone, spelled


@in_site_zone()
def as_markdown(review: Review) -> str:
    return "\n".join(_lines(review)) + "\n"


def _lines(review: Review) -> Iterator[str]:
    yield f"# Review of {spelled(review.finished_at)}\n"
    period = f"{spelled(review.period_start)} to {spelled(review.period_end)} ({timezone.get_current_timezone()})"
    subject = f", only for {literal(review.subject)}" if review.subject else ""
    yield f"Covers {period}{subject}. Finished by {literal(review.finished_by)}."
    if paragraphs := [f"> {literal(line)}" for line in review.summary.splitlines() if line.strip()]:
        yield "\n" + "\n>\n".join(paragraphs)
    if review.mistakes:
        yield "\n## Costliest mistakes\n"
        yield from (f"- {literal(mistake_sentence(row))}" for row in review.mistakes)
    for section in review.sections:
        yield f"\n## {section['title']}\n"
        yield from _table(section["rows"]) if section["rows"] else ["None."]
        if (unseen := section.get("total", 0) - len(section["rows"])) > 0:
            yield f"\n{unseen:,} more not shown in the meeting."
    if review.handover:
        yield "\n## What can be handed over\n"
        rows = Handover.model_validate(review.handover).rows
        lines = [f"- {literal(f'{row.domain} ({row.agent}): {row.standing}. {row.sentence}')}" for row in rows]
        yield from lines or ["None."]
    yield "\n## Decisions\n"
    for each in in_local_time(review.decisions):
        text = f"{each['domain']} ({each['agent']}), {each['by']}: {each['action']}. {each['why']}"
        yield f"- {each['at']}, {literal(text)}"
    if not review.decisions:
        yield "None."


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    yield "| Domain | Agent | Then | Now | Evidence | Verdict | Top failure | Finding | Owner |"
    yield "|---" * 9 + "|"
    for row in rows:
        verdict = row["verdict"]["title"] if row["verdict"] else ""
        finding = f"Now over: {row['finding']}" if row.get("is_over") else row["finding"]
        cells = [
            row["domain"],
            row["agent"],
            percent_text(row["then"]),
            percent_text(row["now"]),
            row["evidence"],
            verdict,
        ]
        yield f"| {' | '.join(map(literal, [*cells, row['pattern'], finding, row['owner']]))} |"
