"""Several files that report one run or the same rows, and undoing them."""

import random

import pytest

from reliability.corrections.deleting import start_deleting_domains
from reliability.imports.importing import undo_import
from reliability.models import Alert, Channel, Delivery, Domain, Import, Repeat, Run, Sample
from tests.api_cast import SIGNATURE, outcome, samples, state
from tests.cast import at, catch_up
from tests.reliability.comparing.test_levels import messages
from tests.reliability.imports.test_import_background import half_stored, lapse, work  # noqa: F401
from tests.reliability.imports.test_import_upload import preview
from tests.stepping import all_disagreements, finish, set_voided


def table(results, *, ids=False, note=""):
    """A character for each task: 1 passes, 0 fails and a space is absent."""
    rows = [f"{n if ids else ''},suite,t{n},{each},{note}" for n, each in enumerate(results) if each != " "]
    return "\n".join(["id,domain,task,success,note", *rows])


def junit(*names, crashed=""):
    cases = "".join(f'<testcase classname="{name.split("::")[0]}" name="{name.split("::")[1]}"/>' for name in names)
    crash = f'<testcase classname="" name="{crashed}"><error message="collection failure"/></testcase>' * bool(crashed)
    return f'<testsuites><testsuite name="pytest">{cases}{crash}</testsuite></testsuites>'


def undo(job):
    undo_import(job=job, by="reviewer")
    work()


def rate(api):
    run = api.read("runs")["items"][0]
    return run["successes"], run["samples"], run["voided"]


def gate(api, run="build", **query):
    return api.read("runs/gate", run=run, **query)


@pytest.mark.parametrize("ids", [False, True])
def test_the_latest_result_counts(api, run_import, ids):
    for note in "ab":
        run_import(table("1" * 20, ids=ids, note=note), "--run=build")
    red = table("0" * 5 + "1" * 15, ids=ids)
    said = f"It replaces {5 if ids else 20} earlier results"
    assert said in run_import(red, "--run=build", "--dry-run")
    assert said in run_import(red, "--run=Build")
    assert (rate(api), state(api, "suite")["sampleCount"]) == ((15, 20, 0), 20)
    assert gate(api, minRate=0.9)["answer"] == "fails"
    run_import(table("1" * 20, ids=ids, note="a"), "--run=build")
    assert (rate(api), all_disagreements()) == ((20, 20, 0), [])


def test_further_tries_other_shards_and_other_models_are_kept(api, run_import):
    run_import(table("11"), "--run=build")
    run_import(table("  00"), "--run=build")
    run_import(table("00"), "--run=build", "--add")
    run_import("domain,task,success,model\nsuite,t0,1,large", "--run=build")
    assert rate(api) == (3, 7, 0)


def test_a_table_that_names_its_runs_replaces_only_named_tasks(api, run_import):
    for success in "01":
        run_import(f"domain,run,task,success\na,v1,t,{success}\na,v1,,{success}")
    assert rate(api) == (2, 3, 0)


def test_amending_a_replaced_sample_does_not_bring_it_back(api, run_import):
    run_import(table("1", ids=True), "--run=build")
    run_import(table("0"), "--run=build")
    api.record("suite", False, id="0", amend=True, failurePattern="reopened")
    assert rate(api) == (0, 1, 0)
    undo(Import.objects.latest("id"))
    assert (rate(api), all_disagreements()) == ((0, 1, 0), [])
    assert samples(api)[0]["failurePattern"] == "reopened"


def test_a_sample_that_a_reviewer_voided_stays_voided(api, run_import):
    run_import(table("11"), "--run=build")
    set_voided(domain=api.domain("suite"), samples=Sample.objects.filter(task="t0"), voided=True, signature=SIGNATURE)
    run_import(table("00"), "--run=build")
    undo(Import.objects.latest("id"))
    assert rate(api) == (1, 1, 1)


@pytest.mark.parametrize("seed", range(6))
def test_a_run_follows_from_the_imports_that_stand(api, run_import, seed):
    dice, standing = random.Random(seed), {}
    # Each file has a task of its own, as a shard does.
    files = ["".join(dice.choice("01 ") for _ in range(4)) + " " * n + dice.choice("01") for n in range(3)]
    for _ in range(8):
        if standing and dice.random() < 0.4:
            undo(job := dice.choice(list(standing)))
            del standing[job]
        else:
            run_import(table(results := dice.choice(files), ids=seed % 2), "--run=build")
            standing[Import.objects.latest("id")] = results
        latest = {f"t{n}": each == "1" for file in standing.values() for n, each in enumerate(file) if each != " "}
        assert sorted(Sample.objects.filter(voided=False).values_list("task", "success")) == sorted(latest.items())
        assert all_disagreements() == []
    for job in standing:
        undo(job)
    assert [model.objects.count() for model in (Sample, Run, Domain, Repeat)] == [0] * 4


def test_a_crash_is_mended_by_the_suite_and_not_by_another_shard(api, viewer, run_import):
    run_import(junit("t.a::one", "t.b::two", "t.b2::three"), "--run=before")
    run_import(junit(crashed="t.b"), "--run=build")
    assert "  t.b: two" in gate(api, minRate=0)["text"]
    run_import(junit("t.b2::three", "t.b/c::new"), "--run=build")
    reply = gate(api)
    assert (reply["answer"], len(reply["faults"])) == ("fails", 1)
    assert "Fails the gate" in viewer.get(api.read("runs")["items"][0]["url"]).text
    run_import(junit("t.b::two", "t.a::one"), "--run=build")
    assert (gate(api)["answer"], rate(api)) == ("passes", (4, 4, 0))
    undo(Import.objects.latest("id"))
    assert gate(api)["answer"] == "fails"


def test_a_file_with_no_results_does_not_leave_its_run_passing(api, run_import):
    run_import(table("11"), "--run=build")
    run_import(table(""), "--run=build")
    assert gate(api, minRate=1)["answer"] == "cannot tell"
    run_import(table("11"), "--run=build")
    assert gate(api, minRate=1)["answer"] == "passes"


def log(rows):
    return "id,domain,success,occurredAt\n" + "".join(f"r{n},database,{n % 2},{at(n)}\n" for n in range(rows))


@pytest.mark.parametrize("options", [[], ["--amend"]])
def test_undoing_leaves_what_another_file_has_also_reported(api, run_import, options):
    for rows in (100, 150):
        run_import(log(rows), *options)
    first, second = Import.objects.order_by("id")
    assert Repeat.objects.count() == 1
    undo(first)
    assert (state(api)["sampleCount"], all_disagreements()) == (150, [])
    undo(second)
    assert not Sample.objects.exists()


def test_and_what_the_agent_has(api, run_import):
    run_import(log(10))
    api.record_all([outcome(success=True, id="r1")])
    undo(Import.objects.get())
    assert [each["id"] for each in samples(api)] == ["r1"]


def test_undoing_an_import_that_opened_an_alert_ends_it_and_leaves_no_domain(api, run_import):
    Channel.objects.create(url="https://hooks.example/selfmodel")
    for name, results in (("a", "1" * 30), ("b", "0" * 30)):
        run_import(table(results), f"--run={name}")
    assert messages() == ["alert.opened"]
    for job in Import.objects.order_by("id"):
        undo(job)
    assert (Domain.objects.count(), Alert.objects.count(), Delivery.objects.latest("id").type) == (0, 0, "alert.closed")


def test_undoing_a_worse_run_closes_its_alert(api, run_import):
    for name, results in (("a", "1" * 100), ("b", "0" * 10 + "1" * 90)):
        run_import(table(results), f"--run={name}")
    catch_up()
    undo(Import.objects.latest("id"))
    catch_up()
    assert Alert.objects.get().ending == "Its runs were mended, accepted or removed."


def test_a_domain_that_is_deleted_during_its_import_stays_gone(api, half_stored):  # noqa: F811
    finish(start_deleting_domains(agent=api.agent, domains=Domain.objects.filter(name="new"), signature=SIGNATURE))
    lapse()
    work()
    assert list(Domain.objects.values_list("name", "sample_count")) == [("database", 175)]


@pytest.mark.parametrize("way", ["file", "batch"])
def test_a_run_with_one_time_has_one_score_in_any_order(api, run_import, way):
    for name, results in (("a", [0] * 40 + [1] * 40), ("b", [1] * 40 + [0] * 40)):
        if way == "file":
            run_import("domain,run,success,date\n" + "".join(f"{name},{name},{each},{at(0)}\n" for each in results))
        else:
            api.record_all(outcome(name, bool(each), run=name, occurredAt=at(0)) for each in results)
    assert state(api, "a")["reliabilityScore"] == state(api, "b")["reliabilityScore"]


def test_the_preview_of_one_run_shows_the_time_that_is_stored(api, reviewer):
    page = preview(reviewer, log(3))
    form, address = page.context["form"], page.request["PATH_INFO"]
    reviewer.post(address, {field.html_name: field.value() or "" for field in form} | {"run": "x"})
    work()
    shown = [row.occurred_at for row in reviewer.get(address).context["preview"].first_rows]
    form = reviewer.get(address).context["form"]
    reviewer.post(address, {field.html_name: field.value() or "" for field in form} | {"confirm": ""})
    work()
    assert shown == list(Sample.objects.values_list("occurred_at", flat=True))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("1111", "1", (1, 1)),  # Most of the tests no longer load.
        ("0111", " 111", (3, 3)),  # The failing test is now skipped.
        ("0" + "1" * 10, " " + "1" * 11, (11, 11)),  # It has a new name.
        ("0001", "110", (3, 4)),  # Only the failures ran again.
        ("01110", "11", (4, 5)),  # So did the test beside one.
        ("1110", "111 1", (4, 5)),  # Each shard runs the same set-up.
    ],
)
def test_a_build_that_is_run_again_keeps_no_test_that_has_gone(api, run_import, first, second, expected):
    run_import(table(first), "--run=build")
    said = run_import(table(second), "--run=build", "--dry-run")
    run_import(table(second), "--run=build")
    assert rate(api)[:2] == expected
    assert f"It replaces {Sample.objects.exclude(replaced=None).count()} earlier" in said
    undo(Import.objects.latest("id"))
    assert (rate(api)[:2], all_disagreements()) == ((first.count("1"), len(first)), [])


def test_a_suites_first_name_is_held_to_later_runs_when_it_is_used_again(api, run_import):
    for name, results in (("main", "1" * 10), ("branch", "1" * 10), ("main", "0" * 10), ("other", "0" * 7 + "111")):
        run_import(table(results), f"--run={name}")
        catch_up()
    assert [gate(api, name)["answer"] for name in ("main", "other")] == ["fails", "fails"]
