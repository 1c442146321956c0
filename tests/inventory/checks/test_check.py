import pytest

from inventory.hosts import set_host_archived
from tests.api_cast import invalid, refusal, state
from tests.cast import Api
from tests.inventory.cast import HOST, check, open_gaps, report


@pytest.fixture(autouse=True)
def surveyed(api, clock):
    pdf = {"name": "pdf", "available": False, "detail": "needs pdftotext"}
    api.survey(skills=[pdf], tools=["Bash", "mcp:search"], nodes=["phone"], binaries=["python3", "git", "db:cli"])


def first_lack(api, need, **fields):
    return check(api, need, **fields)["approaches"][0]["missing"][0]


def test_a_no_says_what_each_approach_lacks_and_where_it_is(api):
    api.survey("build-02", binaries=["ffmpeg"])
    tts = {"need": "tool:tts", "why": "not listed", "availableOn": []}
    ffmpeg = {"need": "ffmpeg", "why": "not listed", "availableOn": ["build-02"]}
    assert check(api, domain="media", approaches=[["tool:tts"], ["python3", "ffmpeg"]]) == {
        "can": False,
        "certain": True,
        "stale": False,
        "staleReasons": [],
        "approaches": [
            {"needs": ["tool:tts"], "ready": False, "missing": [tts]},
            {"needs": ["python3", "ffmpeg"], "ready": False, "missing": [ffmpeg]},
        ],
        "domain": None,
    }


@pytest.mark.parametrize(
    "need", ["git", "binary:git", " GIT ", "Tool: bash", "node:phone", "tool:mcp:search", "db:cli"]
)
def test_what_is_listed_and_available_can_be_used(api, need):
    assert check(api, need)["can"]


@pytest.mark.parametrize("need", ["Bash", "tool:git", "python", "tool:"])
def test_another_kind_or_a_part_of_a_name_is_not_listed(api, need):
    assert first_lack(api, need)["why"] == "not listed"


def test_what_is_unavailable_or_under_a_gap_cannot_be_used(api):
    report(api, "git", "no credentials")
    assert first_lack(api, "skill:pdf")["why"] == "unavailable: needs pdftotext"
    assert first_lack(api, "git")["why"] == "open gap: no credentials"


def test_approaches_come_back_with_the_fewest_missing_first_and_a_yes_logs_nothing(api):
    reply = check(api, approaches=[["a", "b"], ["z", "git", "Z"], ["c"], ["git"]])
    assert [each["needs"][0] for each in reply["approaches"]] == ["git", "z", "c", "a"]
    assert (reply["can"], open_gaps(api)) == (True, [])


def test_a_no_logs_what_the_best_approach_lacks_once(api):
    for _ in range(2):
        check(api, approaches=[["a", "b", "c"], ["git", "jq", "skill:pdf"]])
    assert open_gaps(api) == [("binary:jq", "not listed", 1), ("skill:pdf", "unavailable: needs pdftotext", 1)]


def test_a_typo_lapses(api, clock):
    check(api, "fmpeg")
    clock.advance(days=7)
    assert open_gaps(api) == []


def test_nothing_is_logged_on_request_or_for_a_read_only_key(api):
    assert not check(api, "jq", logGap=False)["can"]
    assert not check(Api("atlas", read_only=True), "jq")["can"]
    assert open_gaps(api) == []


def test_the_domain_comes_with_its_score_and_lessons(api):
    api.record("media", failurePattern="wrong codec")
    assert check(api, "git", domain="Media")["domain"] == state(api, "media")


def test_only_current_hosts_of_this_agent_that_can_use_it_are_named(api, clock):
    api.survey("silent", binaries=["jq"])
    clock.advance(days=30)
    for host in ("good", "archived", "blocked", "lost"):
        api.survey(host, binaries=["jq"])
    set_host_archived(host=api.agent.hosts.get(name="archived"), archived=True)
    report(api, "jq", host="blocked")
    api.survey("lost", binaries=[])
    api.survey("broken", binaries=[{"name": "jq", "available": False}])
    Api("other").survey("foreign", binaries=["jq"])
    assert first_lack(api, "jq")["availableOn"] == ["good"]


def test_hosts_that_are_alive_and_do_best_come_first(api, clock):
    def work(host, domain, results):
        api.survey(host, binaries=["jq"])
        api.record_all({"domain": domain, "host": host, "success": digit == "1"} for digit in results)

    work("asleep", "easy", "1" * 40)
    clock.advance(days=2)
    work("a-poor", "hard", "1000" * 10)
    work("b-easy-life", "easy", "11110" * 8)
    work("c-lucky-once", "hard", "1")
    work("d-good", "hard", "1110" * 10)
    assert first_lack(api, "jq")["availableOn"] == ["d-good", "c-lucky-once", "b-easy-life", "a-poor", "asleep"]
    [lack] = check(api, "jq", domain="easy")["approaches"][0]["missing"]
    assert lack["availableOn"] == ["a-poor", "c-lucky-once", "d-good", "b-easy-life", "asleep"]


def test_ten_hosts_are_named_at_most(api):
    for n in range(11):
        api.survey(f"spare-{n}", binaries=["jq"])
    assert len(first_lack(api, "jq")["availableOn"]) == 10


def test_an_unknown_host_is_a_404_and_stays_unknown(api):
    assert refusal(api.post("check", {"host": "nowhere", "needs": ["git"]})) == (404, "NotFound", "host")
    assert api.agent.hosts.count() == 1


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "needs"),
        ({"needs": []}, "needs"),
        ({"needs": "git"}, "needs"),
        ({"needs": [" "]}, "needs.0"),
        ({"needs": ["git"], "approaches": [["git"]]}, "needs"),
        ({"approaches": [["git"], []]}, "approaches.1"),
    ],
)
def test_a_check_that_asks_nothing_clear_is_refused(api, body, field):
    assert refusal(api.post("check", {"host": HOST} | body)) == invalid(field)
