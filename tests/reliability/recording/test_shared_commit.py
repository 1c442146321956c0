"""Outcomes that arrive together share their work, and each still gets its own answer."""

import json
from unittest.mock import Mock

import pytest
from django.db import IntegrityError, OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from inventory.agents.registry import ensure_agent
from inventory.models import GapReport
from reliability.domains import lookup
from reliability.models import Domain, Sample
from reliability.recording.outcomes import store_reports
from reliability.recording.verifying import disagreements
from selfmodel_site.accounts import keys
from selfmodel_site.accounts.keys import issue_key
from selfmodel_site.api import _authorized
from selfmodel_site.models import ApiKey
from tests.asgi_client import answer_together
from tests.cast import at


@pytest.fixture
def together(api, rf):
    own_key = issue_key(agent=api.agent)

    def request(key=own_key, scheme="Bearer", **fields):
        body, headers = {"domain": "database", "success": True} | fields, {"Authorization": f"{scheme} {key}"}
        return rf.post("/v1/self-model/outcome", json.dumps(body), "application/json", headers=headers).environ

    def reply(response):
        assert response["X-Content-Type-Options"] == "nosniff"
        assert response["Content-Type"].partition(";")[0] == "application/json"
        return {"status": response.status_code, **json.loads(response.content)}

    return lambda *outcomes: list(map(reply, answer_together([request(**fields) for fields in outcomes])))


@pytest.fixture
def commits(monkeypatch):
    """The ids of the outcomes in each commit that was tried."""
    tried = []

    def store(reports):
        tried.append([each.outcome.id for each in reports])
        return store_reports(reports)

    for module in ("reliability.api.outcomes", "reliability.recording.outcomes"):
        monkeypatch.setattr(f"{module}.store_reports", store)
    return tried


def test_the_outcomes_of_several_agents_share_one_commit(together, commits):
    other = issue_key(agent=ensure_agent(name="other"))

    assert {reply["status"] for reply in together({"id": "a"}, {"id": "b", "key": other}, {"id": "c"})} == {200}
    assert commits == [["a", "b", "c"]]


def test_an_outcome_that_must_be_stored_alone_passes_through_the_api_once(api, together, commits, monkeypatch):
    api.record(id="taken", success=False)
    monkeypatch.setattr("selfmodel_site.api._authorized", check := Mock(wraps=_authorized))

    assert [reply["status"] for reply in together({"id": "a"}, {"id": "taken"})] == [200, 409]
    assert commits[1:] == [["a", "taken"], ["a", "taken"], ["a"]]
    assert check.call_count == 2


def test_a_long_outcome_is_checked_on_a_thread_and_stored_all_the_same(api, monkeypatch):
    monkeypatch.delattr("selfmodel_site.server.asgi.answer_on_the_loop")

    assert api.record(note="\U0001f642" * 10_000)["sampleId"] == Sample.objects.get(note__startswith="\U0001f642").pk


def test_a_refusal_reaches_only_the_outcome_at_fault(api, together):
    api.record(id="taken", success=False)

    replies = together({"id": "a"}, {"id": "taken"}, {"success": "maybe"}, {"key": "unknown"}, {"id": "b"})

    assert [reply["status"] for reply in replies] == [200, 409, 400, 401, 200]
    stored = dict(api.domain().samples.values_list("id", "external_id"))
    assert (stored[replies[0]["sampleId"]], stored[replies[-1]["sampleId"]], len(stored)) == ("a", "b", 3)


def test_each_reply_has_the_totals_after_its_own_sample(together):
    states = [reply["domains"]["database"] for reply in together({"success": False}, {})]

    assert [(state["reliabilityScore"], state["sampleCount"]) for state in states] == [(0.533, 1), (0.65, 2)]


def test_a_retry_in_the_same_commit_gets_the_first_ones_sample(api, together):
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
    both = [{"key": issue_key(agent=ensure_agent(name=name), name=name), **fields} for name in ("one", "two")]

    replies = together(*both, *both)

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
    monkeypatch.setattr(lookup, "MAX_DOMAINS", 1)
    api.record(id="taken", success=False)
    other = {"key": issue_key(agent=ensure_agent(name="other")), "domain": "new"}

    replies = together(other, {}, {"domain": "new"}, other | {"id": "taken"}, {"id": "taken"}, other)

    assert [reply["status"] for reply in replies] == [200, 200, 400, 200, 409, 200]
    assert dict(Domain.objects.values_list("name", "sample_count")) == {"database": 2, "new": 3}


def test_a_key_that_is_revoked_between_two_commits_is_refused_in_the_second(together):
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
def test_an_error_with_one_agents_outcome_is_logged_and_fails_no_other(api, together, monkeypatch, caplog, error):
    def log_gap(**arguments):
        raise error

    monkeypatch.setattr("reliability.recording.outcomes.append_reports", log_gap)
    unlucky = {"key": issue_key(agent=ensure_agent(name="other")), "success": False, "host": "box", "missing": "jq"}

    assert [reply["status"] for reply in together(unlucky, {})] == [500, 200]
    assert Sample.objects.get().agent == api.agent
    [logged] = [each for each in caplog.records if "shared commit" in each.message]
    assert (logged.levelname, logged.exc_info[0]) == ("ERROR", error)


def test_a_backdated_outcome_gets_a_commit_of_its_own(together, commits):
    together({"id": "new", "occurredAt": timezone.now().isoformat()}, {"id": "old", "occurredAt": at(0)})

    assert sorted(commits) == [["new"], ["old"]]


def test_the_order_of_a_run_does_not_depend_on_another_agents_run_of_that_name(api, together):
    theirs = [{"key": issue_key(agent=ensure_agent(name="other")), "run": "nightly"}] * 4

    together(*({"run": "nightly", "success": success} for success in (True, False, True)), *theirs)

    assert api.domain().recent == "101"


def test_only_a_key_that_is_accepted_counts_as_used(together):
    assert together({"scheme": "Basic"})[0]["status"] == 401
    assert not ApiKey.objects.exclude(last_used_at=None).exists()


def test_an_outage_while_the_keys_are_read_is_met_once_and_told_to_all(together, monkeypatch):
    monkeypatch.setattr(keys, "_live_keys", read := Mock(side_effect=OperationalError))

    assert [reply["status"] for reply in together({}, {})] == [503, 503]
    assert read.call_count == 1


def test_a_failed_commit_fails_them_all(together, monkeypatch):
    def fail(*arguments):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr("reliability.recording.outcomes.update_together", fail)

    assert [reply["status"] for reply in together({"id": "a"}, {"id": "b"})] == [503, 503]
    assert not Sample.objects.exists()
