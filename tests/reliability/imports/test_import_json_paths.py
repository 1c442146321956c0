import json

import pytest
from django.core.management import CommandError

from tests.api_cast import samples

ROWS = [{"passed": True}, {"passed": False}]


@pytest.mark.parametrize(
    ("content", "path"),
    [
        ({"tasks": [{"id": 1}], "cases": ROWS}, "cases"),
        ({"a": {"b": {"c": {"d": ROWS}}}}, "a.b.c.d"),
        ({"v1": {"x": 1}, "v1.2": {"cases": ROWS}}, "v1.2.cases"),
        ({"runs": [{"cases": [{"passed": False}]}, {"cases": ROWS}]}, "runs.1.cases"),
        ({"suites": [{"cases": ROWS[:1]}, 5, {"cases": None}, {"cases": ROWS[1:]}]}, "suites.cases"),
        ([{"cases": ROWS[:1]}, {"cases": ROWS[1:]}], "cases"),
        ({"cases": {"one": ROWS[0], "two": ROWS[1]}}, "cases"),
    ],
)
def test_a_list_is_named_by_its_path(api, run_import, content, path):
    run_import(json.dumps(content), "--domain=a", f"--rows={path}")
    assert [each["success"] for each in samples(api)] == [True, False]


@pytest.mark.parametrize(
    ("content", "options", "lists"),
    [
        ({"tasks": [{"id": 1}], "cases": ROWS}, [], "tasks, cases"),
        ({"success": True, "cases": ROWS}, [], "cases"),
        ({"status": "ok", "data": {"cases": ROWS}}, [], "data.cases"),
        ({"status": "ok", "cases": {"one": ROWS[0], "two": ROWS[1]}}, [], "cases"),
        ({"cases": ROWS}, ["--rows=tests"], "cases"),
    ],
)
def test_rows_that_cannot_be_told_are_asked_for(api, run_import, content, options, lists):
    with pytest.raises(CommandError, match=f"It has: {lists}. Add --rows"):
        run_import(json.dumps(content), "--domain=a", *options)
    assert samples(api) == []


@pytest.mark.parametrize(
    ("content", "options"),
    [({"success": True, "mistakes": [{"text": "a typo"}]}, []), ({"success": True, "steps": ROWS}, ["--rows=."])],
)
def test_one_outcome_may_have_lists_of_its_own(run_import, content, options):
    assert run_import(json.dumps(content), "--domain=a", *options).startswith("Recorded 1 ")
