import math
import random

import pytest

from reliability.comparing.changes import LEVEL, chance_of_so_much_worse
from tests.api_cast import outcome


def record_run(api, name, results, domain="suite", prefix="", **fields):
    """A character for each task: 1 passes, 0 fails, v is voided and a space is absent."""
    api.record_all(
        outcome(domain, result == "1", run=name, task=f"{prefix}task-{n}", voided=result == "v", **fields)
        for n, result in enumerate(results)
        if result != " "
    )


def gate(api, **query):
    return api.read("runs/gate", **{"run": "new"} | query)


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("1" * 80, "0" * 10 + "1" * 70, "fails"),
        ("1" * 80, "0" * 7 + "1" * 73, "fails"),
        ("1" * 80, "0" * 6 + "1" * 74, "passes"),
        ("1" * 10 + "0" * 5, "0" * 10 + "1" * 5, "passes"),
        ("0" * 20, "1" * 20, "passes"),
        ("111", "111", "passes"),
        ("111111", "000000", "cannot tell"),
        ("11  ", "  11", "cannot tell"),
        ("1" * 20, "1" + "v" * 19, "cannot tell"),
        ("1" * 50, "1", "cannot tell"),
        # The new tasks are hard, which says nothing against the new build.
        ("1" * 10, "1" * 10 + "0" * 30, "passes"),
    ],
)
def test_a_run_is_compared_task_by_task(api, old, new, answer):
    record_run(api, "old", old)
    record_run(api, "new", new)
    assert gate(api, against="OLD")["answer"] == gate(api)["answer"] == answer


def test_it_names_the_tasks_and_the_level(api):
    record_run(api, "old", "1" * 12 + "01")
    record_run(api, "new", "0" * 12 + "1 ")
    reply = gate(api, against="old")
    assert reply["pValue"] == pytest.approx(14 / 2**13)
    assert (len(reply["broken"]), reply["fixed"]) == (12, [{"domain": "suite", "task": "task-12"}])
    for words in ("Fails.", "level is 0.01", "suite: task-0 (passed, now failed)", "It lacks 1 task that “old” had"):
        assert words in reply["text"]


def test_many_tries_of_one_task_are_one_task(api):
    for _ in range(20):
        record_run(api, "old", "1" * 10)
        record_run(api, "new", "0" + "1" * 9)
    assert gate(api, against="old").items() >= {"answer": "passes", "pValue": 0.5}.items()


def test_without_tasks_each_domain_is_one(api):
    for name, success in (("old", True), ("new", False)):
        api.record_all(outcome(f"domain-{n}", success, run=name) for n in range(10))
    assert gate(api, against="old")["answer"] == "fails"


@pytest.mark.parametrize(("least", "answer"), [(0.7, "passes"), (0.701, "fails")])
def test_a_least_rate_judges_the_plain_rate_alone(api, least, answer):
    record_run(api, "old", "1" * 30)
    record_run(api, "new", "1" * 21 + "0" * 9 + "v")
    assert gate(api, minRate=least)["answer"] == answer
    assert gate(api, minRate=least, against="old")["answer"] == "fails"


def test_a_domain_is_judged_alone(api):
    record_run(api, "new", "11", "good")
    record_run(api, "new", "00", "bad")
    api.record("absent")
    answers = [gate(api, minRate=0.9, domain=name)["answer"] for name in ("good", "bad", "absent", "unknown")]
    assert answers == ["passes", "fails", "cannot tell", "cannot tell"]


@pytest.mark.parametrize("query", [{"run": "typo", "minRate": 0}, {"against": "typo"}, {"against": "new"}, {}])
def test_what_is_not_there_cannot_be_judged(api, query):
    record_run(api, "another suite", "1", "other")
    record_run(api, "new", "1")
    assert gate(api, **query)["answer"] == "cannot tell"


@pytest.mark.parametrize(("broken", "fixed"), [(10, 0), (12, 5), (3, 9), (190, 150)])
def test_with_one_try_each_it_is_mcnemars_exact_test(broken, fixed):
    exact = sum(math.comb(broken + fixed, n) for n in range(fixed + 1)) / 2 ** (broken + fixed)
    assert chance_of_so_much_worse([[-1]] * broken + [[1]] * fixed + [[0]] * 50) == pytest.approx(exact, rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("tries", [(1, 1), (3, 3), (1, 5), (5, 1)])
def test_an_unchanged_system_seldom_fails(tries):
    dice, failed = random.Random(1), 0
    for _ in range(400):
        rates = [dice.betavariate(2, 1) for _ in range(40)]
        old, new = ([sum(dice.random() < rate for _ in range(n)) / n for rate in rates] for n in tries)
        failed += chance_of_so_much_worse([after - before] for before, after in zip(old, new, strict=True)) <= LEVEL
    assert failed <= 8


def test_the_pages_show_rates_and_the_tasks_that_changed(api, viewer):
    for name, results in (("first", "0000"), ("old", "1101"), ("new", "011v")):
        record_run(api, name, results)
    items = api.read("runs")["items"]
    assert [(each["name"], each["successes"], each["samples"], each["voided"]) for each in items[:2]] == [
        ("new", 2, 3, 1),
        ("old", 3, 4, 0),
    ]
    assert "66.6%" in viewer.get("/runs/").text
    assert len(viewer.get("/runs/", {"q": "OLD"}).context["rows"]) == 1

    def changes(**query):
        context = viewer.get(items[0]["url"], query).context
        return [[change.task.name for change in context[kind]] for kind in ("broken", "fixed")]

    assert changes() == [["task-0"], ["task-2"]]
    assert changes(against=api.agent.runs.get(name="first").pk) == [[], ["task-1", "task-2"]]
