from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pytest

from bench.diagnosis import STEADY_RATES, measure
from bench.histories import HOSTS, MODELS, PLANTED_RATES, START, STEP, simulate
from reliability.diagnosis.findings import CapabilityChange, Finding, Observation
from reliability.diagnosis.search import diagnose
from reliability.diagnosis.significance import excess, threshold
from reliability.scoring.clustering import Origin


def at(index: int) -> datetime:
    return START + index * STEP


def loss(name: str, index: int) -> CapabilityChange:
    return CapabilityChange(f"binary:{name}", True, at(index), index)


def upgrade(name: str, index: int) -> CapabilityChange:
    return replace(loss(name, index), lost=False)


def history(hosts: tuple[str, ...] = HOSTS) -> list[Observation]:
    """400 hourly samples, hosts and models in turn, of which every eleventh fails."""
    return [Observation(at(i), i % 11 != 5, hosts[i % len(hosts)], MODELS[i // 4 % 2], frozenset()) for i in range(400)]


def during(start: int = 0, end: int = 400, *, on: Iterable[str] = HOSTS) -> Callable[[Observation], bool]:
    return lambda sample: at(start) <= sample.occurred_at < at(end) and sample.host in on


def failing(samples: list[Observation], where: Callable[[Observation], bool], *, of: int = 7) -> list[Observation]:
    """Fail all but one in `of` of the chosen samples."""
    return [each._replace(success=i % of == 0) if where(each) else each for i, each in enumerate(samples)]


def changed(
    samples: list[Observation], where: Callable[[Observation], bool], *changes: CapabilityChange
) -> list[Observation]:
    return [each._replace(changes=each.changes | set(changes)) if where(each) else each for each in samples]


def broken(
    samples: list[Observation], where: Callable[[Observation], bool], *changes: CapabilityChange
) -> list[Observation]:
    return failing(changed(samples, where, *changes), where)


def subjects(samples: list[Observation]) -> list[str]:
    return [finding.subject for finding in diagnose(samples, zone=UTC)]


def counted(finding: Finding, samples: list[Observation]) -> str:
    results = [
        each.success
        for each in samples
        if finding.host in ("", each.host)
        and finding.model in ("", each.model)
        and finding.label in ("", *each.labels)
        and (finding.since is None or finding.since <= each.occurred_at)
        and (finding.until is None or each.occurred_at <= finding.until)
    ]
    return f"{sum(results)} of {len(results)} succeeded"


@pytest.mark.slow
@pytest.mark.parametrize("cause", PLANTED_RATES)
def test_a_planted_cause_comes_first_and_alone(cause: str) -> None:
    shares = measure(cause, runs=100, seed=7)
    assert shares["first"] >= 0.9
    assert shares["else"] <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize("rate", STEADY_RATES)
def test_a_steady_rate_seldom_gives_a_finding(rate: float) -> None:
    assert measure(runs=200, seed=7, rate=rate)["else"] <= 0.05


@pytest.mark.slow
def test_two_independent_causes_both_show() -> None:
    assert measure("host", "model", runs=60, seed=7)["all"] >= 0.85


def test_a_loss_is_told_with_its_host_date_and_counts() -> None:
    ffmpeg = loss("ffmpeg", 280)
    summary = "4 of 30 succeeded on build-02 since it lost ffmpeg on 12 May, against 90% otherwise."
    assert diagnose(broken(history(), during(280, on=["build-02"]), ffmpeg), zone=UTC) == [
        Finding("capability", "binary:ffmpeg", summary, host="build-02", since=at(281), change=ffmpeg)
    ]


def test_dates_are_in_the_given_zone() -> None:
    samples = broken(history(), during(280, on=["build-02"]), loss("ffmpeg", 280))
    assert "on 13 May," in diagnose(samples, zone=timezone(timedelta(hours=9)))[0].summary


def test_a_fixed_loss_ends_at_its_last_sample() -> None:
    [finding] = diagnose(broken(history(), during(100, 200, on=["build-02"]), loss("ffmpeg", 100)), zone=UTC)
    assert (finding.since, finding.until) == (at(101), at(197))
    assert "after it lost ffmpeg on 5 May (until 9 May)" in finding.summary


def test_an_upgrade_can_be_the_cause() -> None:
    change = CapabilityChange("skill:pdf", False, at(200), 1)
    [finding] = diagnose(broken(history(), during(200, on=["build-02"]), change), zone=UTC)
    assert "on build-02 since the skill pdf changed on 9 May" in finding.summary


def test_changes_of_one_snapshot_are_one_finding_that_leads_with_the_loss() -> None:
    samples = broken(history(), during(200, on=["build-02"]), upgrade("awk", 200), loss("ffmpeg", 200))
    [finding] = diagnose(samples, zone=UTC)
    assert finding.subject == "binary:ffmpeg"
    assert finding.summary.endswith("These samples cannot tell that apart from the change of awk.")


def test_a_long_list_of_changes_is_cut_short() -> None:
    samples = broken(history(), during(200, on=["build-02"]), *(loss(name, 200) for name in "abcdefgh"))
    assert diagnose(samples, zone=UTC)[0].summary.endswith("the loss of c, the loss of d and 4 more.")


def test_one_capability_lost_on_many_hosts_is_one_finding() -> None:
    samples = history()
    for host, start in (("build-01", 250), ("build-02", 150), ("build-03", 300)):
        samples = broken(samples, during(start, on=[host]), loss("ffmpeg", start))
    [finding] = diagnose(samples, zone=UTC)
    assert (finding.subject, finding.host) == ("binary:ffmpeg", "build-02")
    assert finding.summary.startswith(counted(finding, samples))
    assert "of 62 when it was also lost on build-01 and build-03" in finding.summary


def test_a_bad_host_is_not_blamed_on_what_changed_there() -> None:
    samples = failing(history(), during(on=["build-02"]), of=3)
    assert subjects(changed(samples, during(12, on=["build-02"]), loss("jq", 12))) == ["build-02"]


def test_a_loss_older_than_the_samples_is_named_beside_its_host() -> None:
    samples = broken(history(), during(on=["build-02"]), loss("ffmpeg", -50), upgrade("git", -90))
    [finding] = diagnose(samples, zone=UTC)
    assert (finding.kind, finding.subject) == ("host", "build-02")
    assert finding.summary.endswith("cannot tell that apart from the loss of ffmpeg.")


def test_a_host_with_a_model_of_its_own_is_not_told_apart_from_it() -> None:
    samples = [each._replace(model="small" if each.host == "build-02" else "large") for each in history()]
    [finding] = diagnose(failing(samples, during(on=["build-02"])), zone=UTC)
    assert finding.summary.endswith("cannot tell that apart from the model small.")


def test_a_team_with_one_host_hears_of_the_loss_and_not_of_a_drop() -> None:
    assert subjects(broken(history(("build-01",)), during(300), loss("ffmpeg", 300))) == ["binary:ffmpeg"]


def test_the_only_named_host_is_not_blamed() -> None:
    assert subjects(failing(history(("build-01", "")), during())) == []


def test_samples_with_no_host_or_model_can_still_show_a_drop() -> None:
    samples = [each._replace(host="", model="") for each in failing(history(), during(303))]
    summary = "14 of 97 succeeded since 13 May at 15:00 UTC, against 91% before."
    samples[302] = samples[302]._replace(success=True)
    assert diagnose(samples, zone=UTC) == [Finding("drop", "2025-05-13T15:00:00Z", summary, since=at(303))]


def test_an_outage_that_is_over_says_when_it_ended() -> None:
    [finding] = diagnose(failing(history(), during(151, 182)), zone=UTC)
    assert (finding.kind, finding.since, finding.until) == ("drop", at(151), at(181))
    assert "from 7 May at 07:00 to 8 May at 13:00 UTC, against" in finding.summary


def test_an_improvement_is_a_rise_and_no_drop() -> None:
    [finding] = diagnose(failing(history(), during(0, 150), of=3), zone=UTC)
    assert (finding.kind, finding.since, finding.ongoing) == ("rise", at(150), False)
    assert finding.summary == "228 of 250 succeeded since 7 May at 06:00 UTC, against 33% before."


def test_samples_of_one_instant_show_a_host_but_never_a_drop() -> None:
    def at_once(samples: list[Observation]) -> list[Observation]:
        return [each._replace(occurred_at=START) for each in samples]

    assert subjects(at_once(failing(history(), during(200)))) == []
    assert subjects(at_once(failing(history(), during(on=["build-02"])))) == ["build-02"]


def test_a_lesser_cause_is_not_compared_with_a_worse_one() -> None:
    samples = failing(history(), during(on=["build-01", "build-02"]), of=99)
    samples = [each._replace(success=True) if each.host == "build-04" else each for each in samples]
    samples = [each._replace(success=i % 3 > 0) if each.host == "build-03" else each for i, each in enumerate(samples)]
    summaries = {finding.subject: finding.summary for finding in diagnose(samples, zone=UTC)}
    assert summaries["build-03"] == "67 of 100 succeeded on build-03, against 100% where no finding applies."


@pytest.mark.parametrize("results", [[], [False], [True, False], [True, True, False], [True] * 99, [False] * 99])
def test_too_few_or_uniform_samples_give_nothing(results: list[bool]) -> None:
    assert subjects([each._replace(success=result) for each, result in zip(history(), results, strict=False)]) == []


def test_one_stray_failure_is_no_finding() -> None:
    samples = [each._replace(success=True) for each in history()]
    assert subjects([*samples, Observation(at(400), False, "laptop", "large", frozenset())]) == []


def test_a_summary_counts_what_its_filter_selects() -> None:
    random, checked = Random(7), 0
    for number in range(200):
        causes = random.sample(list(PLANTED_RATES), 2)
        tie = random.choice([1, 1, 7, 60])
        run = simulate(f"filters/{number}", *causes, size=random.choice([12, 40, 150, 400]))
        samples = [each._replace(occurred_at=at(i - i % tie)) for i, each in enumerate(run.observations)]
        for finding in diagnose(samples, zone=UTC):
            assert finding.summary.startswith(counted(finding, samples))
            checked += 1
    assert checked > 100


def test_the_statistic_is_the_root_of_the_corrected_likelihood_ratio() -> None:
    # 10 of 20 fail against 8 of 80. With half a count moved, G is 12.43.
    inside, failed = 2**20 - 1, (2**18 - 1) << 10
    assert excess(inside, failed=failed, groups=[2**100 - 1]) ** 2 == pytest.approx(12.43, abs=0.01)


def test_more_candidates_raise_the_threshold() -> None:
    assert [round(threshold(0.05, tried), 2) for tried in (1, 2, 50)] == [1.64, 1.96, 3.09]


def test_a_binary_that_is_lost_again_leads_with_the_present_loss() -> None:
    samples = broken(history(), during(40, 200, on=["build-02"]), loss("ffmpeg", 40))
    [finding] = diagnose(broken(samples, during(360, on=["build-02"]), loss("ffmpeg", 360)), zone=UTC)
    assert (finding.since, finding.until, finding.ongoing) == (at(361), None, True)
    assert "since it lost ffmpeg on 16 May, and 6 of 40 when it was lost there at another time" in finding.summary


@pytest.mark.parametrize("later", ["recovers", "leaves"])
def test_a_bad_host_is_over_once_it_recovers_or_leaves(later: str) -> None:
    def host_finding(samples: list[Observation]) -> Finding:
        return next(each for each in diagnose(samples, zone=UTC) if each.kind == "host")

    samples = failing(history(), during(0, 280, on=["build-02"]))
    assert host_finding(samples[:280]).ongoing
    stays = [each for each in samples if later == "recovers" or not during(280, on=["build-02"])(each)]
    assert not host_finding(stays).ongoing


def test_hosts_that_fail_one_after_the_other_are_each_named_with_their_time() -> None:
    samples = failing(
        failing(history(), during(100, 200, on=["build-02"]), of=999), during(200, on=["build-03"]), of=999
    )
    assert [(each.summary.partition(",")[0], each.ongoing) for each in diagnose(samples, zone=UTC)] == [
        ("0 of 50 succeeded on build-03 since 9 May at 10:00 UTC", True),
        ("0 of 25 succeeded on build-02 from 5 May at 05:00 to 9 May at 05:00 UTC", False),
    ]


def test_a_loss_stands_where_each_host_has_a_task_of_its_own() -> None:
    samples = [each._replace(origin=Origin(each.host)) for each in history()]
    assert subjects(broken(samples, during(60, on=["build-02"]), loss("ffmpeg", 60))) == ["binary:ffmpeg"]


def test_a_complaint_stands_even_where_no_rate_differs() -> None:
    samples = [each._replace(missing="" if each.success else "binary:zip") for each in history()]
    [finding] = diagnose(samples, zone=UTC)
    assert finding.summary == "36 of 36 failures on 4 hosts since 1 May at 05:00 UTC say that zip is missing."


def test_stray_complaints_are_no_finding() -> None:
    samples = [each._replace(missing="binary:zip" * (i % 33 == 5)) for i, each in enumerate(history())]
    assert subjects(samples) == []
