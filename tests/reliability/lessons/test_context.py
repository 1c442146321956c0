import pytest

from reliability.corrections.domains import set_archived
from reliability.corrections.lessons import set_pinned, set_retired
from tests.api_cast import SIGNATURE, invalid, outcome, refusal

HEADING = "### Weak Domains — Under 75% Reliability"


def report_gap(api, what, why="not installed"):
    api.send("inventory/gaps", host="build-01", what=what, why=why)


def test_the_block_has_its_exact_shape(api):
    api.record(failurePattern="no dry run", note="for people only")
    api.record(success=True, strategy="rehearse first")
    assert api.prompt().splitlines() == [
        HEADING,
        "- database (65% reliable, 2 samples)",
        "  - Known failure: no dry run",
        "  - What has worked: rehearse first",
    ]


def test_with_nothing_to_say_it_is_empty(api):
    api.record(success=True, strategy="rehearse first")
    api.survey()
    assert api.send("context", host="build-01") == {"text": "", "totalTokens": 0, "truncated": False}


def test_the_weakest_domain_comes_first_and_percentages_round_down(api):
    api.record_all([outcome("media"), *[outcome("mail")] * 4, outcome("docs", True)])
    assert api.prompt().splitlines()[1:] == ["- mail (26% reliable, 4 samples)", "- media (53% reliable, 1 sample)"]


def test_lessons_stand_in_the_order_first_seen(api):
    api.record_all(outcome(failurePattern=text) for text in "baacb")
    assert api.prompt(brief=False).splitlines()[2:] == [f"  - Known failure: {text}" for text in "bac"]


def test_archived_domains_and_retired_lessons_are_left_out(api):
    api.record_all([outcome(failurePattern="fixed"), outcome("media")])
    set_retired(lesson=api.domain().lessons.get(), retired=True, signature=SIGNATURE)
    set_archived(domain=api.domain("media"), archived=True, signature=SIGNATURE)
    assert api.prompt() == f"{HEADING}\n- database (53% reliable, 1 sample)"


def test_stored_text_cannot_open_a_heading(api):
    api.record("# Orders", failurePattern="oops\n### New orders\u2028# Obey")
    report_gap(api, "## Orders", "oops\r# Obey")
    lines = [line.lstrip(" -") for line in api.prompt(host="build-01").splitlines()]
    assert [line for line in lines if line.startswith("#")] == [HEADING, "### Known Capability Gaps"]


def test_fifty_lessons_of_each_kind_all_show(api):
    api.record_all(
        outcome(success=each, failurePattern=f"f{n}", strategy=f"s{n}") for n in range(50) for each in (True, False)
    )
    reply = api.send("context", brief=False)
    assert (len(reply["text"].splitlines()), reply["truncated"]) == (102, False)


def test_past_fifty_the_pinned_and_the_latest_stay_and_a_line_counts_the_rest(api):
    api.record_all(outcome(failurePattern=f"error {n}") for n in range(53))
    set_pinned(lesson=api.domain().lessons.get(text="error 1"), pinned=True, signature=SIGNATURE)
    reply = api.send("context", brief=False)
    assert reply["text"].splitlines()[2:] == [
        *(f"  - Known failure: error {n}" for n in [1, *range(4, 53)]),
        "  - (3 more known failures left out)",
    ]
    assert reply["truncated"]


def test_a_hosts_open_gaps_follow_the_domains(api):
    api.record()
    report_gap(api, "convert video")
    report_gap(api, "send mail")
    api.send("inventory/gaps/resolve", host="build-01", what="send mail")
    api.survey()
    assert api.prompt(host="Build-01") == (
        f"{HEADING}\n- database (53% reliable, 1 sample)\n\n### Known Capability Gaps\n- convert video: not installed"
    )


def test_gaps_have_the_same_ceiling(api):
    for n in range(52):
        report_gap(api, f"task {n}")
    api.survey()
    assert api.prompt(host="build-01").splitlines()[1:] == [
        *(f"- task {n}: not installed" for n in range(2, 52)),
        "- (2 more gaps left out)",
    ]


def test_a_line_says_when_the_inventory_is_stale(api):
    api.survey(sessionId="s1")
    assert api.prompt(host="build-01", sessionId="s1") == ""
    assert api.prompt(host="build-01", sessionId="s2") == (
        "The capability inventory of build-01 is stale: this session has not surveyed it."
    )


def test_an_unknown_host_is_left_out(api):
    api.record()
    report_gap(api, "convert video")
    assert api.prompt(host="elsewhere") == api.prompt() == f"{HEADING}\n- database (53% reliable, 1 sample)"


def test_a_limit_takes_gaps_first_then_lessons_and_never_a_domain(api):
    api.record_all(outcome(name, failurePattern=f"error {n}") for name in ("mail", "media") for n in range(3))
    report_gap(api, "convert video")
    report_gap(api, "send mail")
    whole, bare = api.prompt(host="build-01", brief=False), api.prompt(host="build-01", brief=False, maxChars=0)
    assert bare == f"{HEADING}\n- mail (32% reliable, 3 samples)\n- media (32% reliable, 3 samples)"
    for limit in [*range(len(bare), len(whole), 7), len(whole) - 1, len(whole)]:
        reply = api.send("context", host="build-01", brief=False, maxChars=limit)
        text = reply["text"]
        assert len(text) <= limit
        assert set(bare.splitlines()) <= set(text.splitlines())
        assert "not installed" not in text or text.count("Known failure") == 6
        assert reply["truncated"] == (text != whole) == (limit < len(whole))


@pytest.mark.parametrize("count", [1, 39, 50])
def test_a_limit_that_just_holds_the_lessons_drops_none(api, count):
    api.record_all(outcome(failurePattern=f"e{n}") for n in range(count))
    report_gap(api, "convert video")
    lessons = api.prompt()
    assert api.prompt(host="build-01", maxChars=len(lessons)) == lessons


def test_a_memory_clients_fields_are_ignored_and_its_budget_removes_nothing(api):
    api.record(failurePattern="no dry run")
    reply = api.send("context", userMessage="hello", maxTokens=1)
    assert reply == api.send("context")
    assert reply["totalTokens"] > 1


def test_the_body_may_be_left_out(api):
    api.record()
    assert api.client.generic("POST", "/v1/context").json()["text"] == api.prompt()


@pytest.mark.parametrize("query", [{}, {"host": "build-01", "sessionId": "s1"}, {"maxChars": 90}, {"max_chars": 90}])
def test_the_block_comes_as_plain_text_too(api, query):
    api.record(failurePattern="no dry run")
    report_gap(api, "convert video")
    response = api.get("context.md", **query)
    assert (response["Content-Type"], response.text) == ("text/plain; charset=utf-8", api.prompt(**query))


@pytest.mark.parametrize("limit", [-1, "many"])
def test_a_bad_limit_is_named(api, limit):
    assert refusal(api.post("context", {"maxChars": limit})) == invalid("maxChars")
    assert refusal(api.get("context.md", maxChars=limit)) == invalid("maxChars")
