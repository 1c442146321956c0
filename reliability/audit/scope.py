"""Whose domains a review is of."""

from typing import NamedTuple

from django.db.models import Q, QuerySet

from reliability.models import Domain, Review

NOBODY = "(nobody)"


class Scope(NamedTuple):
    agent_id: int | None = None
    owner: str = ""  # A name, NOBODY, or empty for anyone.

    def holds(self, domain: Domain) -> bool:
        return self.agent_id in (None, domain.agent_id) and self.owner in ("", domain.owner or NOBODY)

    def reviews(self) -> QuerySet[Review]:
        """Those that its next period may start from: they covered all of it, up to when they were held."""
        covering = Review.objects.filter(Q(agent=None) | Q(agent=self.agent_id), owner__in=["", self.owner])
        return covering.filter(of_the_past=False).order_by("period_end", "id")


EVERYTHING = Scope()
