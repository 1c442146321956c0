"""Outcomes that arrive together share their work, and each still gets its own answer."""

import json

import pytest
from django.db import OperationalError, connection

from inventory.agents import ensure_agent
from reliability.models import Sample
from reliability.recording import record_together, totals
from selfmodel_site.accounts import issue_key
from selfmodel_site.server.handler import Handler


@pytest.fixture
def together(api, rf, monkeypatch):
    own_key = issue_key(agent=api.agent)

    def request(key=own_key, **fields):
        body, headers = {"domain": "database", "success": True} | fields, {"Authorization": f"Bearer {key}"}
        return rf.post("/v1/self-model/outcome", body, "application/json", headers=headers)

    def together(*outcomes):
        answers = Handler().answer_together([request(**fields) for fields in outcomes], record_together)
        assert {each.response["X-Content-Type-Options"] for each in answers} == {"nosniff"}
        assert {each.response["Content-Type"].partition(";")[0] for each in answers} == {"application/json"}
        return [{"status": each.response.status_code, **json.loads(each.content)} for each in answers]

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


def test_a_failed_commit_fails_them_all(together, monkeypatch):
    def fail(*arguments):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(totals, "update_together", fail)

    assert [reply["status"] for reply in together({"id": "a"}, {"id": "b"})] == [503, 503]
    assert not Sample.objects.exists()
