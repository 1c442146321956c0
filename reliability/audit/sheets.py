"""The audit as one person sees it. The page carries this sheet, so that a review records exactly what was shown."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from django.core import signing
from django.db.models import Max
from django.utils import timezone
from pydantic import BaseModel

from inventory.models import AdminAction
from reliability.audit.costliest import costliest_mistakes
from reliability.audit.decisions import Decision, open_decisions
from reliability.audit.handover import Handover, handover_of
from reliability.audit.rows import Row, row_for
from reliability.audit.sections import (
    SECTIONS,
    Movement,
    Period,
    Scope,
    by_section,
    movements,
    side_by_side,
)
from reliability.models import Review

HANDOVER = "handover"
_MOST_PEERS = 12


class Sheet(BaseModel):
    drawn_at: datetime
    period: Period
    scope: Scope
    of_the_past: bool
    previous_id: int  # The id of the latest review when the sheet was drawn, or 0.
    sections: list[dict[str, Any]]
    mistakes: list[dict[str, Any]]
    handover: Handover
    decisions: list[Decision]
    scores: dict[int, float]  # Each domain's score as the team knows it after seeing this sheet.
    domain_count: int
    set_aside: int
    unsearched: int

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section["rows"]]

    def sealed(self) -> str:
        return signing.dumps(self.model_dump(mode="json"), salt="audit sheet", compress=True)

    @classmethod
    def unsealed(cls, text: str) -> Self | None:
        """Return the sheet, or None if the signature is wrong, or an upgrade or an erasing has outdated it."""
        try:
            sheet = cls.model_validate(signing.loads(text, salt="audit sheet"))
        except (signing.BadSignature, ValueError):
            return None
        return None if AdminAction.objects.exclude(erasing="").filter(at__gt=sheet.drawn_at).exists() else sheet


def draw_sheet(
    period: Period,
    scope: Scope,
    *,
    reader: str,
    lengths: Mapping[str, int],
    with_silent: bool,
    of_the_past: bool,
) -> Sheet:
    """Build the sheet for a period and scope. `lengths` says how many rows each section, and `HANDOVER`, shows."""
    drawn_at = timezone.now()
    previous_id = Review.objects.aggregate(latest=Max("id", default=0))["latest"]
    everyones = movements(period, scope)
    found = [each for each in everyones if scope.holds(each.domain)]
    live = found if with_silent else [each for each in found if not each.is_long_silent(period)] or found
    peers, sections, unseen = _peers(everyones), [], set()
    for name, listed in by_section(live, period).items():
        shown = listed[: lengths[name]]
        rows = [row_for(each, period) | {"peers": peers.get(each.domain.pk, [])} for each in shown]
        sections.append({"name": name, "title": SECTIONS[name], "total": len(listed), "rows": rows})
        unseen |= {each.domain.pk for each in listed[len(shown) :]}
    seen = {each.domain.pk for each in live} - unseen
    # An unseen domain keeps its old score, so that its change is still news at the next review. Domains outside the
    # scope are included, since they may change owners before then.
    scores = {each.domain.pk: each.now if each.domain.pk in seen else each.then for each in everyones}
    return Sheet(
        drawn_at=drawn_at,
        period=period,
        scope=scope,
        of_the_past=of_the_past,
        previous_id=previous_id,
        sections=sections,
        mistakes=costliest_mistakes(period, scope),
        handover=handover_of(live, period, scope, shown=slice(lengths.get(HANDOVER))),
        decisions=open_decisions(period, scope, reader, of_the_past=of_the_past),
        scores={pk: score for pk, score in scores.items() if score is not None},
        domain_count=len(found),
        set_aside=len(found) - len(live),
        unsearched=len(found[0].assessments.skipped) if found else 0,
    )


def _peers(found: Sequence[Movement]) -> dict[int, list[tuple[str, float]]]:
    """Return, by domain id, the other agents' scores in their domains of the same name."""
    peers = {}
    for _, cells in side_by_side(found)[1]:
        alike = sorted(filter(None, cells), key=lambda each: -each.now)
        for one in alike:
            peers[one.domain.pk] = [
                (each.domain.agent.name, each.now) for each in alike[:_MOST_PEERS] if each is not one
            ]
    return peers
