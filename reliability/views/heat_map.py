"""The overview's heat map of agents by domains. The domains that are weak for the most agents come first."""

import re
from collections import defaultdict
from typing import NamedTuple

from django.http import HttpRequest

from reliability.models import DomainQuerySet
from reliability.scoring.score import is_weak, percent
from selfmodel_common.fragments import Context
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.text import fold

_COLUMNS = 12
_TILES = 32  # A single agent's domains need no columns, so they are shown as tiles that wrap.


class Cell(NamedTuple):
    pk: int
    name: str
    agent_id: int
    agent: str
    score: float

    @property
    def name_in_parts(self) -> list[str]:
        """Split the name where a narrow column may break it. Browsers break only at spaces and hyphens."""
        return re.split(r"(?<=[_/.:])", self.name)

    @property
    def is_weak(self) -> bool:
        return is_weak(self.score)

    @property
    def shade(self) -> str:
        if self.is_weak:
            return "dire" if percent(self.score) < 50 else "poor"
        return "fair" if percent(self.score) < 90 else "fine"


class AgentRow(NamedTuple):
    pk: int
    name: str
    weak: int
    total: int
    cells: list[Cell | None]


def heat_map(request: HttpRequest, domains: DomainQuerySet) -> Context:
    values = domains.order_by("score", "id").values_list("id", "name", "agent_id", "agent__name", "score")
    cells = [Cell(*each) for each in values]
    by_name: dict[str, dict[int, Cell]] = defaultdict(dict)
    by_agent: dict[int, list[Cell]] = defaultdict(list)
    for cell in cells:
        by_name[fold(cell.name)][cell.agent_id] = cell
        by_agent[cell.agent_id].append(cell)
    if len(by_agent) < 2:
        page = paginate(request, cells, _TILES, "map")
        reporting = domains.filter(first_time_reports__gt=0).prefetch_related(None).in_bulk([cell.pk for cell in page])
        return {"heat_page": page, "heat_tiles": [(cell, reporting.get(cell.pk)) for cell in page]}
    ranked = sorted(by_name.values(), key=lambda column: -sum(cell.is_weak for cell in column.values()))
    columns = paginate(request, ranked, _COLUMNS, "map")
    rows = [
        AgentRow(pk, own[0].agent, sum(cell.is_weak for cell in own), len(own), [each.get(pk) for each in columns])
        for pk, own in by_agent.items()
    ]
    rows.sort(key=lambda row: (not any(row.cells), -row.weak, row.pk))
    return {
        "heat_page": columns,
        "heat_heads": [next(iter(column.values())) for column in columns],
        "heat_rows": [row for row in rows if row.weak or any(row.cells)],
    }
