"""The gate's memory, with the standings stored by the background work and without."""

import random
from datetime import timedelta

import pytest

from reliability.alerts import runs
from reliability.alerts.notifications import announce
from reliability.models import Alert, Channel, Delivery, Run
from tests.api_cast import SIGNATURE
from tests.cast import at, catch_up
from tests.reliability.comparing.test_gate import gate, record_run
from tests.stepping import set_voided


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(runs, "QUIET", timedelta())


def failing(count, of=100):
    return "0" * count + "1" * (of - count)


def build(api, results, *, stored=True, prefix="", **query):
    name = f"build {Run.objects.count() + 1}"
    record_run(api, name, results, prefix=prefix)
    reply = gate(api, run=name, **query)
    if stored:
        catch_up()
    return reply


def answers(api, series, **options):
    return "".join(build(api, results, **options)["answer"][0] for results in series)


def messages():
    catch_up()
    announce(Alert.objects.exclude(news=""))
    return list(Delivery.objects.order_by("id").values_list("type", flat=True))


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(
    ("failures", "expected"),  # Each answer is its first letter.
    [
        ([0, 6, 12, 18, 24, 30], "cpffff"),
        ([0, 20, 20, 0], "cffp"),
        (range(8), "cpppppff"),
        ([50, 50, 10, 50], "cppf"),
    ],
)
def test_a_suite_cannot_rot(api, stored, failures, expected):
    assert answers(api, map(failing, failures), stored=stored) == expected


def test_a_failure_names_all_that_broke_since_the_level_was_set(api):
    reply = [build(api, failing(count)) for count in (0, 6, 12)][-1]
    assert len(reply["broken"]) == 12
    assert "the good runs from “build 1” to “build 2”" in reply["text"]


def test_a_long_history_still_has_its_first_run(api):
    assert "f" in answers(api, [failing(n // 6, of=12) for n in range(36)])


def test_one_alert_stays_open_until_the_suite_is_mended(api):
    Channel.objects.create(url="https://hooks.example/selfmodel")
    for count in (0, 6, 12, 18, 24):
        build(api, failing(count))
        sent = messages()
    assert sent == ["alert.opened"]
    assert "The run “build 5” fails the gate" in Alert.objects.get().summary
    build(api, failing(0))
    assert messages() == ["alert.opened", "alert.closed"]


def test_old_runs_open_no_alert(api):
    for day, count in enumerate((0, 20)):
        record_run(api, f"day {day}", failing(count), occurredAt=at(day))
    catch_up()
    assert (Run.objects.get(name="day 1").standing, Alert.objects.count()) == ("bad", 0)


def test_a_reviewer_can_accept_a_lower_level(api, reviewer, viewer):
    answers(api, map(failing, [0, 15, 15]))
    address = Run.objects.get(name="build 2").get_absolute_url()
    assert ["Accept this run" in person.get(address).text for person in (reviewer, viewer)] == [True, False]
    assert viewer.post(f"{address}accept/").status_code == 403
    assert "accepted it as the level" in reviewer.post(f"{address}accept/", follow=True).text
    assert [gate(api, run=f"build {n}")["answer"] for n in (2, 3)] == ["passes", "passes"]
    assert gate(api, run="build 2", minRate=0.9)["answer"] == "fails"
    catch_up()
    assert not Alert.objects.open().exists()
    assert answers(api, map(failing, [15, 25])) == "pf"


def test_an_acceptance_does_not_cover_worse_results_that_come_later(api):
    answers(api, map(failing, [0, 15]))
    runs.accept_run(run=Run.objects.get(name="build 2"), by="reviewer")
    record_run(api, "build 2", failing(40))
    assert gate(api, run="build 2")["answer"] == "fails"


def test_voiding_the_failures_mends_the_run(api):
    answers(api, map(failing, [0, 15]))
    assert Alert.objects.open().count() == 1
    set_voided(
        domain=api.domain("suite"), samples=api.agent.samples.filter(success=False), voided=True, signature=SIGNATURE
    )
    catch_up()
    assert (Run.objects.get(name="build 2").standing, Alert.objects.open().count()) == ("good", 0)


@pytest.mark.parametrize("query", [{}, {"minRate": 0.5}])
def test_missing_tests_are_named_until_they_are_back(api, viewer, query):
    build(api, "1" * 20)
    for _ in range(2):
        reply = build(api, "1" * 18, **query)
        assert (reply["answer"], [each["task"] for each in reply["missing"]]) == ("cannot tell", ["task-18", "task-19"])
    assert "task-19" in viewer.get(Run.objects.latest("id").get_absolute_url()).text
    assert build(api, "1" * 20, **query)["answer"] == "passes"


def test_a_renamed_or_voided_test_is_not_missing(api):
    assert answers(api, ["1" * 20, "1" * 19 + " 1", "v" + "1" * 18 + " 1"]) == "cpp"


def test_new_tests_do_not_hide_a_lost_domain(api):
    record_run(api, "old", "1" * 10)
    api.record("lost", True, run="old", task="only")
    record_run(api, "new", "1" * 15)
    assert gate(api)["missing"] == [{"domain": "lost", "task": "only"}]


def test_each_suite_has_its_own_level(api):
    for name, results, domain in [("a", failing(0), "unit"), ("b", failing(60), "evals"), ("c", failing(60), "evals")]:
        record_run(api, name, results, domain)
    record_run(api, "new", failing(10), "unit")
    assert [gate(api, run=name)["answer"] for name in ("b", "c", "new")] == ["cannot tell", "passes", "fails"]


def test_a_domain_has_a_memory_of_its_own(api):
    for name, count in (("a", 0), ("b", 8), ("new", 8)):
        record_run(api, name, failing(count, of=20), "worse")
        record_run(api, name, failing(8 - count, of=20), "better")
        catch_up()
    assert [gate(api, domain=name)["answer"] for name in ("", "worse")] == ["passes", "fails"]


def test_ids_that_differ_in_letter_case_are_two_tests(api):
    for name, broken in (("old", ""), ("new", "test_up[A]")):
        for task in ("test_up[a]", "test_up[A]"):
            api.record("suite", task != broken, run=name, task=task)
    assert gate(api)["broken"] == [{"domain": "suite", "task": "test_up[A]"}]


@pytest.mark.slow
def test_an_unchanged_flaky_suite_seldom_fails(api):
    dice = random.Random(1)
    rates = [dice.betavariate(1, 0.5) for _ in range(40)]
    series = ["".join("01"[dice.random() < rate] for rate in rates) for _ in range(100)]
    assert answers(api, series).count("f") <= 5


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (["1" * 20 + "0" * count for count in (0, 4, 8, 8)], "cpcc"),
        (["10" * 10, "10" * 30], "cp"),  # The new tasks are as hard as the old.
    ],
)
def test_a_suite_cannot_rot_by_new_tests_that_fail(api, series, expected):
    assert answers(api, series, prefix="suite::") == expected
