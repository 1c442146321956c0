"""Outcomes that arrive together share their work, and each still gets its own answer."""

import json
from unittest.mock import Mock

import pytest
from django.db import IntegrityError, OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from inventory.agents.registry import ensure_agent
from inventory.models import GapReport
from reliability.domains import lookup as limits
from reliability.models import Domain, Sample
from reliability.recording import totals
from reliability.recording.single_outcomes import record_in_turn, record_together
from reliability.recording.verifying import disagreements
from selfmodel_site.accounts import keys
from selfmodel_site.accounts.keys import issue_key
from selfmodel_site.models import ApiKey
from selfmodel_site.server.handler import Handler
from tests.cast import at


@pytest.fixture
def together(api, rf, monkeypatch):
    own_key = issue_key(agent=api.agent)

    def request(key=own_key, **fields):
        body, headers = {"domain": "database", "success": True} | fields, {"Authorization": f"Bearer {key}"}
        return rf.post("/v1/self-model/outcome", body, "application/json", headers=headers)

    def together(*outcomes, in_turn=True):
        """As `Pools` does it, but on the test's own thread and connection."""
        requests = [request(**fields) for fields in outcomes]
        answers = dict(zip(requests, Handler().answer_together(requests, record_together), strict=True))
        left = [each for each in requests if in_turn and not answers[each]]
        for agent_id in {each.auth.agent_id for each in left}:
            own = [each for each in left if each.auth.agent_id == agent_id]
            answers |= zip(own, Handler().answer_together(own, record_in_turn), strict=True)
        return [answer and reply(answer) for answer in answers.values()]

    def reply(answer):
        assert answer.response["X-Content-Type-Options"] == "nosniff"
        assert answer.response["Content-Type"].partition(";")[0] == "application/json"
        return {"status": answer.response.status_code, **json.loads(answer.content)}

    # Django would close a connection that is in a transaction, as the test's is.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return together


def test_a_refusal_reaches_only_the_outcome_at_fault(api, together):
    api.record(id="taken", success=False)

    replies = together({"id": "a"}, {"id": "taken"}, {"success": "maybe"}, {"key": "unknown"}, {"id": "b"})

    assert [reply["status"] for reply in replies] == [200, 409, 400, 401, 200]
    stored = dict(api.domain().samples.values_list("id", "external_id"))
    assert (stored[replies[0]["sampleId"]], stored[replies[-1]["sampleId"]], len(stored)) == ("a", "b", 3)


def test_each_reply_has_the_totals_after_its_own_sample(together):
    states = [reply["domains"]["database"] for reply in together({"success": False}, {})]

    assert [(state["reliabilityScore"], state["sampleCount"]) for state in states] == [(0.533, 1), (0.65, 2)]


def test_a_retry_in_the_same_pool_gets_the_first_ones_sample(api, together):
    first, retry = together({"id": "a"}, {"id": "a"})

    assert (first["duplicate"], retry["duplicate"]) == (False, True)
    assert retry["sampleId"] == first["sampleId"] == api.domain().samples.get().pk


def test_each_agent_is_told_only_of_itself(together):
    other = issue_key(agent=ensure_agent(name="other"))

    ours, theirs = together({"id": "a", "success": False, "failurePattern": "ours"}, {"id": "a", "key": other})

    assert (ours["weakDomains"], ours["domains"]["database"]["knownFailurePatterns"]) == (["database"], ["ours"])
    assert (theirs["weakDomains"], theirs["domains"]["database"]["knownFailurePatterns"]) == ([], [])
    assert Sample.objects.get(pk=theirs["sampleId"]).agent.name == "other"


def test_agents_that_use_the_same_names_share_no_row(together):
    fields = {"id": "a", "success": False, "failurePattern": "slow", "host": "box", "run": "nightly", "missing": "jq"}
    pool = [{"key": issue_key(agent=ensure_agent(name=name), name=name), **fields} for name in ("one", "two")]

    replies = together(*pool, *pool)

    assert [reply["duplicate"] for reply in replies] == [False, False, True, True]
    for name, reply in zip(["one", "two"] * 2, replies, strict=True):
        sample = Sample.objects.get(pk=reply["sampleId"])
        owners = {each.agent.name for each in (sample, sample.domain, sample.lesson.domain, sample.host, sample.run)}
        assert (owners, sample.reporter) == ({name}, f"key {name}")
    assert set(GapReport.objects.values_list("gap__host__agent__name", "reporter")) == {
        ("one", "key one"),
        ("two", "key two"),
    }


def test_two_keys_of_one_agent_share_its_totals_and_keep_their_names(api, together):
    laptop, server = (issue_key(agent=api.agent, name=name) for name in ("laptop", "server"))
    fields = {"success": False, "failurePattern": "slow", "host": "box", "missing": "jq"}

    replies = together(
        {"key": laptop, "id": "a", **fields}, {"key": server, "id": "a", **fields}, {"key": server, **fields}
    )

    assert [reply["duplicate"] for reply in replies] == [False, True, False]
    assert list(api.domain().samples.order_by("id").values_list("reporter", flat=True)) == ["key laptop", "key server"]
    assert sorted(GapReport.objects.values_list("reporter", flat=True)) == ["key laptop", "key server"]
    assert (api.domain().sample_count, list(disagreements(api.domain()))) == (2, [])


def test_a_refusal_finds_its_request_among_those_of_other_agents(api, together, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOMAINS", 1)
    api.record(id="taken", success=False)
    other = {"key": issue_key(agent=ensure_agent(name="other")), "domain": "new"}

    replies = together(other, {}, {"domain": "new"}, other | {"id": "taken"}, {"id": "taken"}, other)

    assert [reply["status"] for reply in replies] == [200, 200, 400, 200, 409, 200]
    assert dict(Domain.objects.values_list("name", "sample_count")) == {"database": 2, "new": 3}


def test_a_key_that_is_revoked_between_two_pools_is_refused_in_the_second(together):
    assert together({})[0]["status"] == 200
    for key in ApiKey.objects.all():
        keys.revoke_key(key=key)
    assert together({})[0]["status"] == 401


@pytest.mark.only_on("postgresql")
def test_a_dozen_agents_take_no_more_round_trips_than_one(together):
    fields = {"strategy": "index it", "host": "box", "sessionId": "s"}
    dozen = [{"key": issue_key(agent=ensure_agent(name=f"agent {n}")), **fields} for n in range(12)]
    together(*dozen)

    def round_trips(outcomes, name):
        with CaptureQueriesContext(connection) as queries:
            assert {reply["status"] for reply in together(*({**each, "id": name} for each in outcomes))} == {200}
        return len(queries)

    assert round_trips(dozen, "a") == round_trips(dozen[:1], "b") == 9


@pytest.mark.parametrize("error", [IntegrityError, ZeroDivisionError])
def test_an_error_with_one_agents_outcome_fails_no_other(api, together, monkeypatch, error):
    def log_gap(**arguments):
        raise error

    monkeypatch.setattr("reliability.recording.outcomes.append_reports", log_gap)
    unlucky = {"key": issue_key(agent=ensure_agent(name="other")), "success": False, "host": "box", "missing": "jq"}

    assert [reply["status"] for reply in together(unlucky, {})] == [500, 200]
    assert Sample.objects.get().agent == api.agent


def test_a_backdated_outcome_is_left_to_go_alone(together):
    old, new = together({"occurredAt": at(0)}, {"occurredAt": timezone.now().isoformat()}, in_turn=False)

    assert (old, Sample.objects.get().pk) == (None, new["sampleId"])


def test_the_order_of_a_run_does_not_depend_on_another_agents_run_of_that_name(api, together):
    theirs = [{"key": issue_key(agent=ensure_agent(name="other")), "run": "nightly"}] * 4

    together(*({"run": "nightly", "success": success} for success in (True, False, True)), *theirs)

    assert api.domain().recent == "101"


def test_only_a_key_that_is_accepted_counts_as_used(api, rf, together):
    wrong = rf.post("/v1/self-model/outcome", headers={"Authorization": f"Basic {api.key}"})

    [answer] = Handler().answer_together([wrong], record_together)

    assert (answer.response.status_code, ApiKey.objects.exclude(last_used_at=None).count()) == (401, 0)


def test_an_outage_while_the_keys_are_read_is_met_once_and_told_to_all(together, monkeypatch):
    monkeypatch.setattr(keys, "_live_keys", read := Mock(side_effect=OperationalError))

    assert [reply["status"] for reply in together({}, {})] == [503, 503]
    assert read.call_count == 1


def test_a_failed_commit_fails_them_all(together, monkeypatch):
    def fail(*arguments):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(totals, "update_together", fail)

    assert [reply["status"] for reply in together({"id": "a"}, {"id": "b"})] == [503, 503]
    assert not Sample.objects.exists()
