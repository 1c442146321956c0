"""A verdict that changes later, by the API and by a reviewer."""

from datetime import timedelta
from itertools import permutations
from random import Random

import pytest
from django.utils import timezone

from inventory.models import Gap
from reliability.models import Revision
from reliability.recording import amending
from tests.api_cast import SIGNATURE, exact_scores, invalid, outcome, refusal, samples, state
from tests.cast import Api, at
from tests.stepping import all_disagreements, merge_domains, set_voided

pytestmark = pytest.mark.usefixtures("agreeing")
REOPENED = "the ticket was reopened"


@pytest.fixture
def agreeing(db):
    yield
    assert all_disagreements() == []


def solve(api, count=100, **fields):
    api.record_all(outcome(success=True, id=f"t{n}", occurredAt=at(n), **fields) for n in range(count))


def amend(api, id="t0", success=False, **fields):
    return api.record(id=id, amend=True, success=success, **fields)


def verdicts(item):
    return [(each["success"], each["failurePattern"]) for each in item["history"]]


def without_ids(api):
    """All that a caller can see of the samples, but for what depends on when they arrived."""
    return [
        item | {"sampleId": 0, "receivedAt": 0, "reportedBy": 0, "history": verdicts(item)} for item in samples(api)
    ]


def test_twenty_reopened_tickets_of_a_hundred_leave_eighty(api):
    solve(api)
    before = samples(api)
    receipts = [amend(api, f"t{n}", failurePattern=REOPENED) for n in range(0, 100, 5)]

    after, scores = samples(api), exact_scores([n % 5 > 0 for n in range(100)])
    assert [(each["sampleId"], each["duplicate"]) for each in receipts] == [(s["sampleId"], False) for s in before[::5]]
    assert [(each["id"], each["occurredAt"]) for each in after] == [(each["id"], each["occurredAt"]) for each in before]
    assert [each["scoreAfter"] for each in after] == pytest.approx(scores, abs=0.00051)
    assert receipts[-1]["domains"]["database"] == state(api)
    assert (state(api)["successCount"], state(api)["sampleCount"]) == (80, 100)
    assert (verdicts(after[0]), after[1]["history"]) == ([(True, None), (False, REOPENED)], [])


def test_an_amendment_replaces_the_verdict_and_keeps_the_facts(api):
    facts = {"host": "build-01", "model": "large", "task": "refund", "sessionId": "s", "labels": {"a": "b"}, "cost": 2}
    api.record(id="t0", success=True, strategy="rehearse", note="closed", **facts)
    amend(api, failurePattern=REOPENED, host="helpdesk", model="judge", sessionId="other", cost=9)

    [item] = samples(api)
    assert item.items() >= (facts | {"success": False, "strategy": None, "note": None}).items()
    assert (item["history"][0]["strategy"], item["history"][0]["note"]) == ("rehearse", "closed")
    assert (state(api)["knownFailurePatterns"], state(api)["recommendedStrategies"]) == ([REOPENED], [])
    assert REOPENED in api.prompt()
    amend(api, success=True)
    assert (state(api)["knownFailurePatterns"], state(api)["successCount"]) == ([], 1)


def test_the_same_reports_end_alike_in_any_order_and_however_often(db):
    reports = [
        outcome(
            id="t", success=True, strategy="rehearse", occurredAt=at(1), host="a", cost=1, mistakes=[{"text": "m"}]
        ),
        outcome(id="t", amend=True, failurePattern=REOPENED, occurredAt=at(10), host="b", cost=2),
        outcome(id="t", amend=True, success=True, occurredAt=at(20)),
        outcome(id="t", amend=True, failurePattern="wrong refund", occurredAt=at(30)),
    ]
    ends = []
    for number, order in enumerate(permutations(reports)):
        api = Api(f"agent {number}")
        api.record_all([outcome(id="between", occurredAt=at(5))])
        if number % 2:
            api.record_all([*order, *order])
        else:
            for report in (*order, *reversed(order)):
                api.record(**report)
        ends.append((without_ids(api), state(api) | {"url": ""}))
    assert [each for each in ends if each != ends[0]] == []
    first = ends[0][0][0]
    assert (first["id"], first["host"], first["cost"], len(first["mistakes"])) == ("t", "a", 1, 1)
    assert first["history"] == [(True, None), (False, REOPENED), (True, None), (False, "wrong refund")]


def test_a_late_retry_of_an_undated_amendment_does_not_undo_a_newer_one(api):
    solve(api, 1)
    amend(api, failurePattern=REOPENED)
    amend(api, success=True, note="a mistake of the customer's")
    assert amend(api, failurePattern=REOPENED)["duplicate"]
    assert api.record(id="t0", success=True)["duplicate"]
    assert state(api)["successCount"] == 1
    assert not amend(api, failurePattern=REOPENED, occurredAt=timezone.now().isoformat())["duplicate"]
    assert state(api)["successCount"] == 0


def test_an_unknown_id_is_recorded_and_its_first_report_is_then_a_duplicate(api):
    assert not amend(api, failurePattern=REOPENED)["duplicate"]
    assert api.record(id="t0", success=True, model="large", occurredAt=at(0))["duplicate"]
    [item] = samples(api)
    assert (item["success"], item["model"], item["occurredAt"]) == (False, "large", "2026-05-01T00:00:00Z")


def test_a_late_first_report_erases_nothing_and_a_later_plain_one_is_refused(api):
    facts = {"host": "a", "model": "large", "task": "t", "run": "r", "labels": {"project": "p"}, "cost": 0, "tokens": 5}
    amend(api, occurredAt=at(10), mistakes=[{"text": "m", "calls": 2}], **facts)
    assert refusal(api.post("self-model/outcome", outcome(id="t0", success=True, occurredAt=at(11))))[0] == 409
    api.record(id="t0", success=True, occurredAt=at(0), tokens=7)
    [item] = samples(api)
    assert item.items() >= (facts | {"tokens": 7, "occurredAt": "2026-05-01T00:00:00Z"}).items()
    assert [each["calls"] for each in item["mistakes"]] == [2]


def test_a_reviewer_who_rewords_a_failure_keeps_its_gap(api, correct):
    solve(api, 1, host="build-01")
    sample_id = amend(api, missing="yq")["sampleId"]
    correct(f"/samples/{sample_id}/amend/", result="failure", failure_pattern="no yq")
    assert (samples(api)[0]["failurePattern"], samples(api)[0]["missing"], Gap.objects.count()) == ("no yq", "yq", 1)


def test_voiding_is_amended_and_a_plain_repeat_that_changes_it_is_refused(api):
    api.record(id="t0")
    response = api.post("self-model/outcome", outcome(id="t0", voided=True))
    assert (refusal(response), "amend: true" in response.text) == ((409, "Conflict", "id"), True)
    amend(api, voided=True)
    assert api.domain().sample_count == 0
    amend(api, note="it was ours after all")
    assert api.domain().sample_count == 1


def test_no_report_undoes_a_reviewers_voiding(api):
    solve(api, 2)
    set_voided(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    amend(api, failurePattern=REOPENED)
    assert api.record(id="t1", success=True)["duplicate"]
    assert [(each["success"], each["voided"]) for each in samples(api)] == [(False, True), (True, True)]


def test_what_cannot_be_amended_is_refused_and_changes_nothing(api, monkeypatch):
    monkeypatch.setattr(amending, "MOST_AMENDMENTS", 2)
    solve(api, 2)
    amend(api, note="1"), amend(api, note="2")
    before = samples(api)
    assert refusal(api.post("self-model/outcome", outcome(amend=True))) == invalid("amend")
    for bad in (outcome("other", id="t1", amend=True), outcome(id="t0", amend=True, note="3")):
        response = api.post("self-model/outcomes", {"outcomes": [outcome(id="t1", amend=True), bad]})
        assert refusal(response) == (409, "Conflict", "outcomes.1.id")
    assert (samples(api), list(api.read("self-model")["domains"])) == (before, ["database"])


def test_one_agent_cannot_amend_anothers_sample(api):
    solve(api, 1)
    amend(Api("scout"))
    assert state(api)["successCount"] == 1


def test_the_same_verdict_every_night_does_not_fill_the_history(api):
    solve(api, 1)
    for night in range(1, 9):
        amend(api, occurredAt=at(night * 1440))
    assert (Revision.objects.count(), len(samples(api)[0]["history"])) == (3, 2)


def test_a_gap_follows_the_verdict(api):
    def is_told():
        return "ffmpeg" in api.prompt(host="build-01")

    api.survey(binaries=["git"])
    api.record(id="t0", success=True, host="build-01")
    amend(api, missing="binary:ffmpeg")
    assert is_told()
    amend(api, success=True)
    assert not is_told()
    amend(api, missing="binary:ffmpeg", note="again")
    assert (is_told(), Gap.objects.get().reports.count()) == (True, 1)


def test_a_runs_gate_follows_the_verdicts(api):
    for run in "12":
        api.record_all(outcome(success=True, id=f"{run}/{n}", task=f"t{n}", run=run) for n in range(20))
    assert api.read("runs/gate", run="2")["answer"] == "passes"
    api.record_all(outcome(id=f"2/{n}", amend=True) for n in range(10))
    assert api.read("runs/gate", run="2")["answer"] == "fails"


def test_a_merged_domains_sample_is_amended_by_either_name(api):
    solve(api, 2)
    api.record("storage")
    merge_domains(source=api.domain(), target=api.domain("storage"), signature=SIGNATURE)
    amend(api, "t0"), amend(api, "t1", domain="storage")
    assert (state(api, "storage")["sampleCount"], state(api, "storage")["successCount"]) == (3, 0)


@pytest.mark.parametrize("seed", range(4))
def test_random_amendments_end_as_if_the_last_verdicts_had_come_first(api, seed):
    random, last, plain = Random(seed), {}, Api("plain")

    def verdict(n):
        texts = {"failurePattern": f"broke {random.choice('abc')}", "strategy": f"tried {random.choice('abc')}"}
        last[n] = outcome(id=f"t{n}", success=random.random() < 0.6, voided=random.random() < 0.2, **texts)
        return last[n]

    api.record_all(verdict(n) | {"occurredAt": at(n)} for n in range(150))
    for batch in range(12):
        when = {"amend": True, "occurredAt": at(1000 + batch)}
        api.record_all(verdict(n) | when for n in random.sample(range(150), random.randint(1, 30)))
    plain.record_all(last[n] | {"occurredAt": at(n)} for n in range(150))
    assert state(api) | {"url": ""} == state(plain) | {"url": ""}
    assert [each["scoreAfter"] for each in samples(api)] == [each["scoreAfter"] for each in samples(plain)]


def test_a_reviewer_amends_on_the_page_and_a_retry_does_not_undo_it(api, correct, viewer):
    solve(api, 1, note="closed")
    address = f"/samples/{samples(api)[0]['sampleId']}/amend/"
    assert "Change the result or its text." in correct(address, result="success").text
    page = correct(address, result="failure", failure_pattern="<b>reopened</b>").text
    assert [each in page for each in ("Amended sample", "a good reason", "<b>reopened")] == [True, True, False]
    api.record(id="t0", success=True, note="closed")
    amend(api, success=True, note="closed", occurredAt=at(0))
    [item] = samples(api)
    assert (item["success"], item["note"], item["history"][-1]["reportedBy"]) == (False, "closed", "reviewer")
    amend(api, success=True, occurredAt=(timezone.now() + timedelta(seconds=1)).isoformat())
    assert samples(api)[0]["success"]
