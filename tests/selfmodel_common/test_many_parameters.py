"""Before version 3.32, SQLite takes only 999 parameters in a statement."""

import io
import json
import sqlite3
from datetime import datetime

import pytest
from django.db import connection

from reliability.imports.importing import import_outcomes
from reliability.imports.options import ImportOptions
from reliability.models import Sample
from tests import otlp
from tests.api_cast import SIGNATURE, outcome
from tests.cast import at, catch_up
from tests.stepping import merge_domains, set_voided

pytestmark = pytest.mark.only_on("sqlite")

MANY = range(1000)


@pytest.fixture(autouse=True)
def old_limit(db):
    usual = connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
    yield
    connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, usual)


def all_different(n):
    word = "".join(chr(ord("a") + int(digit)) for digit in f"{n:04}")
    return outcome(id=f"it's {n}%s", host=f"host {n}", failurePattern=f"broke {word}", occurredAt=at(n))


@pytest.mark.parametrize(
    "value",
    ["", "it's", "'); --", "%s %% ? :a", "a\0'b", "é😀", b"\0\xff", -1, 2**63 - 1, 0.1, 1 / 3, True, None],
    ids=repr,
)
def test_a_value_means_the_same_among_many_as_alone(value):
    with connection.cursor() as cursor:
        alone = cursor.execute("SELECT %s, '%%'", [value]).fetchone()
        among = cursor.execute(f"SELECT %s, '%%' WHERE 1 IN ({', '.join(['%s'] * 1000)})", [value, *MANY]).fetchone()

    assert repr(among) == repr(alone)


def test_a_full_batch_is_stored_once_and_can_be_voided_merged_and_shown(api, admin):
    for _ in range(2):
        api.record_all(map(all_different, MANY))
    api.record("other")
    domain = api.domain()
    catch_up()

    for page in ("/", f"/domains/{domain.pk}/", "/hosts/", "/audit/"):
        assert admin.get(page).status_code == 200
    assert domain.samples.filter(occurred_at__in=[datetime.fromisoformat(at(n)) for n in MANY]).count() == 1000
    for voided in (True, False):
        assert set_voided(domain=domain, samples=domain.samples.all(), voided=voided, signature=SIGNATURE) == 1000
    merge_domains(source=domain, target=api.domain("other"), signature=SIGNATURE)
    assert api.domain("other").sample_count == 1001


def test_a_file_is_imported(api):
    rows = io.BytesIO(json.dumps([all_different(n) for n in MANY]).encode())

    import_outcomes(agent=api.agent.name, file=rows, reporter="import", options=ImportOptions())

    assert Sample.objects.count() == 1000


def test_an_export_of_many_traces_is_stored(api):
    otlp.send(api, *(otlp.judged_span(n + 1, True) for n in MANY))

    assert Sample.objects.count() == 1000


def test_a_long_survey_is_stored_and_compared(api):
    api.survey(tools=[f"tool-{n}" for n in MANY])
    api.survey(tools=[f"other-{n}" for n in MANY])

    assert api.agent.hosts.get().items.filter(name__startswith="other").count() == 1000
