"""What the audit says can be handed over, and what it says of too few samples and of recoveries."""

from tests.api_cast import SIGNATURE, outcome
from tests.cast import catch_up, finish_review
from tests.reliability.audit.test_review import history, sections
from tests.stepping import set_voided


def handover(api):
    catch_up()
    return {each["domain"]: each["state"] for each in api.read("audit")["handover"]["items"]}


def test_a_domain_is_ready_only_when_its_interval_is_above_nine_in_ten(api, viewer):
    for domain, before, lately in [
        ("steady", "1" * 60, "1"),
        ("arrived", "1" * 20, "1" * 20),
        ("fell", "1" * 60, "0" * 8),
        ("few", "", "1" * 12),
        ("borderline", "", "1111111110" * 9 + "1" * 10),
        ("poor", "", "1110" * 25),
        ("long record", ("0" + "1" * 19) * 30, "1"),
    ]:
        history(api, domain, 10, before)
        history(api, domain, 1, lately)
    assert handover(api) == {
        "fell": "left",
        "arrived": "new",
        "steady": "held",
        "long record": "held",
        "few": "unproven",
        "borderline": "unproven",
    }
    assert "61 of the last 61 succeeded" in viewer.get("/audit/").text
    markdown = viewer.get(f"{finish_review().get_absolute_url()}review.md").text
    assert all(each in markdown for each in ("Newly ready", "No longer ready"))
    assert (handover(api)["arrived"], "fell" in handover(api)) == ("held", False)


def test_many_tries_of_a_few_tasks_or_sessions_prove_little(api):
    api.record_all(outcome("tasks", True, task=f"t{n % 5}") for n in range(100))
    api.record_all(outcome("sessions", True, sessionId=f"s{n % 2}") for n in range(100))
    api.record_all(outcome("varied", True, task=f"t{n}", sessionId=f"s{n}") for n in range(100))
    assert handover(api) == {"varied": "new", "tasks": "unproven", "sessions": "unproven"}


def test_repeated_tasks_are_counted_by_whether_they_always_pass(api, viewer):
    api.record_all(outcome("evals", task > 1 or n > 0, task=f"t{task}") for n in range(3) for task in range(20))
    api.record_all(outcome("retries", n == 1, task=f"t{task}") for task in range(20) for n in range(2))
    catch_up()
    assert "18 of 20 repeated tasks passed every time" in viewer.get(api.domain("evals").get_absolute_url()).text
    assert "18 of 20 repeated tasks passed every time" in viewer.get("/audit/").text
    assert "every time" not in viewer.get(api.domain("retries").get_absolute_url()).text


def test_one_success_is_too_early_to_say(api, reviewer, correct):
    page = correct("/record/", agent=api.agent.pk, domain="database", result="success").text
    assert ("too early to say" in page, "now at" in page) == (True, False)
    for address in ("/", api.domain().get_absolute_url()):
        page = reviewer.get(address).text
        assert "too early to say" in page.lower()
        assert [each for each in ("86%</", "Healthy</span>", "No trouble found") if each in page] == []
    set_voided(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    assert "80%" not in reviewer.get(api.domain().get_absolute_url()).text


def test_thirty_straight_successes_after_a_bad_start_are_a_recovery(api, viewer):
    history(api, "database", 10, "1000" * 10)
    history(api, "database", 1, "1" * 30)
    catch_up()
    assert sections(viewer) == {"recovered": ["database"]}
    assert "streak" not in viewer.get("/audit/").text + viewer.get(api.domain().get_absolute_url()).text
