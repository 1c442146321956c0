from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import Value
from django.test.utils import CaptureQueriesContext

from inventory.agents.registry import ensure_agent
from inventory.models import Agent
from reliability.models import Run
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.statements import run_together
from selfmodel_common.sql.storing import insert_columns

START = datetime(2026, 1, 1, tzinfo=UTC)
NAMED = CompiledQuery(
    lambda: (
        Agent.objects.filter(name__in=Param("names"), name__contains="%").order_by("name").values_list("name", Value(7))
    )
)


@pytest.fixture
def agent(db):
    return ensure_agent(name="100%s")


def test_statements_that_run_together_each_get_their_own_rows_and_run_once(agent):
    ensure_agent(name="it's 5%; --")
    wanted = [{"100%s", "it's 5%; --", "nobody"}, set(), {"nobody"}, {"100%s"}]
    statements = [NAMED.statement(lambda rows: [tuple(row) for row in rows], names=names) for names in wanted]

    with CaptureQueriesContext(connection) as queries:
        run_together(*statements, *statements)
        results = [each.result for each in statements]

    assert results == [[("100%s", 7), ("it's 5%; --", 7)], [], [], [("100%s", 7)]]
    assert len(queries) == {"sqlite": 3, "postgresql": 1}[connection.vendor]


def runs(agent, count):
    return {
        "agent_id": [agent.pk] * count,
        "name": ["alike"] * (count - 1) + ["it's last %s"],
        "key": [str(-n) for n in range(count)],
        "at": [START - timedelta(seconds=n // 2) for n in range(count)],
        "faults": [[{"text": "it's"}] * (n % 2) for n in range(count)],
        **dict.fromkeys(["standing", "trouble", "accepted_by"], [""] * count),
    }


@pytest.mark.parametrize("count", [1, 2, 100, 203])
def test_each_inserted_row_has_its_own_values_and_id(agent, count):
    columns = runs(agent, count)

    ids = insert_columns(Run, columns)

    assert list(Run.objects.order_by("id").values_list("id", *columns)) == list(
        zip(ids, *columns.values(), strict=True)
    )


def test_a_row_that_breaks_a_rule_leaves_none_of_the_others(agent):
    columns = runs(agent, 200)
    columns["key"][150] = columns["key"][0]

    with pytest.raises(IntegrityError), transaction.atomic():
        insert_columns(Run, columns)

    assert not Run.objects.exists()
