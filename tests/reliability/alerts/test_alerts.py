import io
import re
from datetime import timedelta
from importlib import import_module
from itertools import islice

import pytest
from django.apps import apps
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from bench.alerts import per_thousand, samples_until_told
from reliability.alerts.jobs import watch_domains
from reliability.alerts.notifications import announce_alerts
from reliability.channels.sending import Destination
from reliability.domains.changes import Signature
from reliability.imports.importing import import_outcomes
from reliability.imports.options import ImportOptions
from reliability.models import Alert, Channel, Delivery, StoredAssessment
from tests.api_cast import SIGNATURE
from tests.cast import Api, Team, at, catch_up
from tests.reliability.alerts.cast import delete_domain
from tests.reliability.comparing.test_gate import record_run
from tests.stepping import merge_domains, set_voided

GOOD, POOR = "1111011111" * 10, "0010" * 5


def batch(api, results, domain="database", **fields):
    api.record_all({"domain": domain, "success": each == "1", **fields} for each in results)


def types(messages):
    return [each.type for each in messages]


def test_a_fall_is_told_once_with_its_counts_cause_owner_and_link_and_so_is_the_recovery(api, news, reviewer):
    batch(api, GOOD)
    reviewer.post(f"{api.domain().get_absolute_url()}follow-up/", {"owner": "the data team", "note": ""})
    assert news() == []
    batch(api, "0" * 7, failurePattern="no dry run")
    [message] = news()
    assert (message.type, message.title) == ("alert.opened", "Alert: database (atlas)")
    assert "0 of 7 succeeded since" in message.text
    assert message.text.endswith(f"\nOwner: the data team\n{message.data['url']}")
    assert message.data["url"].endswith(api.domain().get_absolute_url())
    for results in (POOR, "1" * 10):
        batch(api, results)
        assert news() == []
    batch(api, "1" * 30)
    [ending] = news()
    assert (ending.type, ending.data["id"]) == ("alert.closed", message.data["id"])
    assert ending.text.startswith("It is over: 20 of the last 20 succeeded.")
    batch(api, GOOD)
    assert news() == []


def test_a_domain_that_is_born_weak_names_its_top_failure(api, news):
    batch(api, POOR, failurePattern="no dry run")
    [message] = news()
    assert message.data["kind"] == "weak"
    assert message.data["summary"] == "It is weak: 5 of 20 succeeded. Top failure lately, 15×: “no dry run”"


def test_a_drop_names_its_top_failure_masked(api, news):
    batch(api, "1" * 60)
    batch(api, "0" * 12, failurePattern="card gateway timed out for jo@example.com")
    [message] = news()
    assert message.data["kind"] == "finding"
    assert message.data["summary"].endswith("Top failure lately, 12×: “card gateway timed out for …”")


def test_a_drop_quotes_no_text_that_is_held_back(api, news):
    batch(api, "1" * 60)
    for session in "ab":
        batch(api, "0" * 20, failurePattern="refund for Jo", captured=True, sessionId=session)
    [message] = news()
    assert message.data["summary"].endswith("40×: a text that is held back from prompts.")


def test_the_top_failure_is_counted_over_the_whole_fall(api, news):
    batch(api, POOR * 5, failurePattern="no dry run")
    batch(api, POOR)
    batch(api, "0", failurePattern="a stray")
    assert news()[0].data["summary"].endswith("75×: “no dry run”")


def test_the_top_failure_is_counted_over_many_runs(api, news):
    for run in range(10):
        texts = ["no dry run"] * 10 + [None] * 9 + [f"stray {'abcdefghij'[run]}"]
        api.record_all(
            {"domain": "suite", "run": f"build {run}", "task": f"t{n}", "success": not text, "failurePattern": text}
            for n, text in enumerate(texts)
        )
    assert news()[0].data["summary"].endswith("100×: “no dry run”")


def test_an_open_alerts_counts_follow_its_samples(api, news):
    def summary():
        news()
        return Alert.objects.open().get().summary

    batch(api, "0" * 20, failurePattern="voided later")
    batch(api, POOR, failurePattern="no dry run")
    assert summary() == "It is weak: 5 of 40 succeeded. Top failure lately, 20×: “voided later”"
    samples = api.domain().samples.filter(lesson__text="voided later")
    set_voided(domain=api.domain(), samples=samples, voided=True, signature=SIGNATURE)
    assert summary() == "It is weak: 5 of 20 succeeded. Top failure lately, 15×: “no dry run”"
    batch(api, POOR * 3)
    assert summary().startswith("It is weak: 20 of 80 succeeded.")


def test_a_score_that_dips_under_the_line_by_luck_is_not_told(api, news):
    batch(api, GOOD + "000")
    assert api.domain().is_weak
    assert news() == []


def test_an_alert_stays_open_while_its_domain_is_weak(api, news):
    batch(api, GOOD + POOR)
    assert types(news()) == ["alert.opened"]
    batch(api, "1" * 150 + "0000")  # The fall is long over, but the score has dipped again.
    assert (api.domain().is_weak, news(), Alert.objects.open().count()) == (True, [], 1)
    assert Alert.objects.get().summary == "It is still weak: 16 of the last 20 succeeded."
    batch(api, "1" * 10)
    [message] = news()
    assert (message.type, "still weak" in message.text) == ("alert.closed", False)


def test_retries_of_one_task_are_not_told(api, news):
    batch(api, GOOD)
    batch(api, "0" * 15, task="stuck")
    assert news() == []


@pytest.mark.parametrize("dated", [True, False])
def test_old_history_that_is_imported_is_not_told(api, news, dated):
    rows = "".join(f"database,{each},{at(n) if dated else ''}\n" for n, each in enumerate(GOOD + POOR * 3))
    import_outcomes(
        agent="atlas",
        file=io.BytesIO(f"domain,success,occurredAt\n{rows}".encode()),
        reporter="test",
        options=ImportOptions(),
    )
    assert api.domain().is_weak
    assert news() == []


def on_hosts(api, rounds, *, bad="", domain="database"):
    api.record_all({"domain": domain, "host": host, "success": host != bad} for host in "abcdefgh" * rounds)


def test_a_loss_that_shows_in_two_domains_is_one_incident_and_can_happen_again(api, news):
    for host in "abcdefgh":
        api.survey(host, binaries=["psql"])
    for domain in ("database", "reports"):
        on_hosts(api, 10, domain=domain)
    for _ in range(2):
        api.survey("b", binaries=[])
        on_hosts(api, 8, bad="b")
        [message] = news()
        assert "0 of 8 succeeded on b since it lost psql" in message.text
        on_hosts(api, 8, bad="b", domain="reports")
        assert news() == []
        api.survey("b", binaries=["psql"])
        on_hosts(api, 2)
        on_hosts(api, 2, domain="reports")
        assert types(news()) == ["alert.closed"]


@pytest.mark.parametrize("what", ["archive", "snooze", "mend", "delete"])
def test_a_covered_alert_is_told_once_its_cover_is_gone(api, news, correct, reviewer, what):
    for host in "abcdefgh":
        api.survey(host, binaries=["psql"])
    for domain in ("database", "reports"):
        on_hosts(api, 10, domain=domain)
    api.survey("b", binaries=[])
    for domain, told in (("database", 1), ("reports", 0)):
        on_hosts(api, 8, bad="b", domain=domain)
        assert len(news()) == told
    if what == "archive":
        correct(f"/domains/archive/?domain={api.domain().pk}")
        watch_domains()
    elif what == "snooze":
        reviewer.post(f"/alerts/{api.domain().alerts.get().pk}/snooze/", {"days": 1})
    elif what == "mend":
        api.survey("b", binaries=["psql"])
        on_hosts(api, 2)
    else:
        delete_domain(api.domain())
    ends = [] if what == "snooze" else ["Alert closed: database (atlas)"]
    assert [each.title for each in news()] == [*ends, "Alert: reports (atlas)"]


def test_a_message_that_did_not_name_a_cause_covers_nothing(api, news):
    on_hosts(api, 30, bad="b")
    news()
    Alert.objects.update(told_key="rate")
    on_hosts(api, 30, bad="b", domain="reports")
    assert types(news()) == ["alert.opened"]


def test_an_alert_that_an_earlier_release_left_untold_is_told(api, news):
    batch(api, POOR)
    catch_up()
    Alert.objects.update(news="")
    import_module("reliability.migrations.0022_mark_untold_alerts").mark_untold_alerts(apps, None)
    assert types(news()) == ["alert.opened"]


def test_a_new_channel_hears_of_what_is_open(api, news, admin, monkeypatch):
    monkeypatch.setattr("reliability.channels.managing.describe", lambda *_, **__: Destination("Slack", ""))
    batch(api, POOR)
    news()
    admin.post(reverse("new-channel"), {"url": "slack://T1/B1/TOKEN"})
    assert [(each.channel.service, each.title) for each in news()] == [("Slack", "Alert: database (atlas)")]


def test_a_finding_that_is_over_does_not_return_with_the_next_failure(api, news):
    on_hosts(api, 40, bad="b")
    heard = types(news())
    for round_number in range(60):
        on_hosts(api, 1, bad="abcdefgh"[round_number % 8])
        heard += types(news())
    assert heard == ["alert.opened", "alert.closed"]


@pytest.mark.parametrize(("hours", "rounds_between", "told"), [(1, 0, 0), (48, 0, 1), (1, 10, 1)])
def test_a_further_trouble_is_told_if_it_stands_apart_from_the_first(api, news, hours, rounds_between, told):
    on_hosts(api, 30, bad="b")
    assert len(news()) == 1
    Alert.objects.update(news_at=F("news_at") - timedelta(hours=hours))
    on_hosts(api, 1 + rounds_between, bad="b")
    assert news() == []
    for expected in (told, 0):
        api.record_all({"domain": "database", "host": host, "success": False} for host in "abcdefgh" * 4)
        assert ["0 of 32 succeeded since" in each.text for each in news()] == [True] * expected


def test_a_collapse_is_told_in_a_domain_that_was_weak_already(api, news):
    batch(api, "110" * 40)
    assert len(news()) == 1
    batch(api, "110" * 40)
    batch(api, "0" * 60)
    assert ["0 of 60 succeeded since" in each.text for each in news()] == [True]


def test_hosts_that_work_in_turns_do_not_close_the_alert_of_one_that_is_still_bad(api, news):
    heard = []
    for host in "abcdefgh" * 4:
        batch(api, "0" * 15 if host == "b" else "1" * 15, host=host)
        heard += types(news())
    assert heard == ["alert.opened"]


def test_one_new_failure_does_not_bring_up_old_history(api, news):
    api.record_all(
        {"domain": "database", "success": each == "1", "occurredAt": at(n)} for n, each in enumerate(GOOD + POOR * 3)
    )
    batch(api, "1110")
    assert news() == []


def test_retries_that_say_what_is_missing_are_not_told_but_several_tasks_are(api, news):
    batch(api, GOOD)
    batch(api, "0" * 5, task="one", missing="zip")
    assert news() == []
    for task in ("two", "three"):
        batch(api, "0", task=task, missing="zip")
    assert news()[0].text.startswith("7 of 7 failures since")


def test_alerts_that_keep_coming_are_gathered_for_a_minute(api, news):
    for number in range(3):
        batch(api, POOR, f"early-{number}")
        news()
    for number in range(4):
        batch(api, POOR, f"late-{number}")
    catch_up()
    for seconds_ago, titles in ((10, []), (61, ["Alert: 4 domains"])):
        Alert.objects.exclude(news="").update(news_at=timezone.now() - timedelta(seconds=seconds_ago))
        announce_alerts()
        assert [each.title for each in Delivery.objects.all()] == titles


def test_a_retired_failure_that_returns_is_told_once(api, news, correct):
    batch(api, GOOD)
    api.record(failurePattern="no dry run")
    correct(f"/lessons/{api.domain().lessons.get().pk}/retire/")
    assert news() == []
    api.record(failurePattern="no dry run")
    [message] = news()
    assert message.data["summary"] == "A retired failure has returned, 1 time: “no dry run”"
    batch(api, "1" * 50)
    assert types(news()) == ["alert.closed"]
    api.record(failurePattern="no dry run")
    assert news() == []


@pytest.mark.parametrize(("pattern", "told"), [("no dry run", []), ("timed out", ["alert.opened"])])
def test_a_fall_after_a_regression_is_told_only_if_it_is_another_failure(api, news, correct, pattern, told):
    batch(api, "0" + GOOD, failurePattern="no dry run")
    correct(f"/lessons/{api.domain().lessons.get().pk}/retire/")
    api.record(failurePattern="no dry run")
    assert len(news()) == 1
    batch(api, "0" * 12, failurePattern=pattern)
    assert types(news()) == told


def test_many_at_once_are_one_summary_and_a_channel_hears_only_of_its_agent(api, news, channel):
    other = Api("borealis")
    theirs = Channel.objects.create(url="https://hooks.example/borealis", agent=other.agent)
    for number in range(12):
        batch(api, POOR, f"domain-{number}")
    batch(other, POOR)
    messages = {each.channel: each for each in news()}
    assert {each: message.title for each, message in messages.items()} == {
        channel: "Alert: 13 domains",
        theirs: "Alert: database (borealis)",
    }
    assert "And 3 more." in messages[channel].text
    assert len(messages[channel].data["others"]) == 12


def test_voiding_the_failures_closes_the_alert_and_restoring_them_opens_another(api, news, correct):
    batch(api, "1" * 10 + POOR)
    news()
    correct(f"{api.domain().get_absolute_url()}void/?result=failure", newest=10**9)
    assert news()[0].text.startswith("Its failures were voided, amended or removed")
    correct(f"{api.domain().get_absolute_url()}unvoid/?state=voided", newest=10**9)
    assert types(news()) == ["alert.opened"]


def test_voiding_one_failure_of_many_closes_nothing(api, news, correct):
    batch(api, POOR * 2)
    news()
    batch(api, "1" * 18)
    news()
    correct(f"{api.domain().get_absolute_url()}void/?sample={api.domain().samples.earliest('id').pk}", newest=10**9)
    assert (api.domain().failure_count, api.domain().is_weak, news()) == (29, False, [])


def test_archiving_closes_the_alert_and_says_so(api, news, correct):
    batch(api, POOR)
    news()
    correct(f"/domains/archive/?domain={api.domain().pk}")
    watch_domains()
    assert [each.text.startswith("The domain was archived") for each in news()] == [True]


@pytest.mark.parametrize(("results", "told"), [("1111", []), (POOR, ["alert.closed"])])
def test_a_merge_leaves_one_open_alert(api, news, results, told):
    batch(api, results, "other")
    batch(api, POOR)
    news()
    merge_domains(source=api.domain(), target=api.domain("other"), signature=Signature("test", "why"))
    assert types(news()) == told
    assert Alert.objects.open().get().domain.name == "other"


def test_a_snooze_leads_back_to_the_same_list(api, news, reviewer):
    batch(api, POOR)
    news()
    address = f"/alerts/?agent={api.agent.pk}&open=1"
    [action] = re.findall(r'action="(/alerts/[^"]+)"', reviewer.get(address).text)
    assert reviewer.post(action, {"days": 1})["Location"] == address


def test_a_domains_alert_is_reached_though_another_agent_is_chosen(api, news, viewer):
    batch(api, POOR)
    news()
    viewer.get("/", {"agent": Api("scout").agent.pk})
    [link] = re.findall(r'href="([^"]+)">Opened', viewer.get(api.domain().get_absolute_url()).text)
    assert list(viewer.get(link, follow=True).context["open"]) == [Alert.objects.get()]


def test_a_snooze_ends_with_its_alert_whose_end_is_told(api, news, reviewer):
    batch(api, POOR)
    news()
    address = f"/alerts/{Alert.objects.get().pk}/snooze/"
    for _ in range(2):
        page = reviewer.post(address, {"days": 7}, follow=True)
    assert "Snoozed until" in page.text
    assert [each.action for each in api.domain().log.all()] == ["Snoozed its alert for 7 days"]
    for results, told in (("1" * 40, "alert.closed"), (POOR, "alert.opened")):
        batch(api, results)
        assert types(news()) == [told]
    assert "has just closed" in reviewer.post(address, {"days": 7}, follow=True).text
    assert not Alert.objects.exclude(snoozed_until=None).exists()


def test_an_alert_that_is_snoozed_before_it_is_told_waits_for_the_snooze(api, news, reviewer):
    batch(api, POOR)
    catch_up()
    for days, told in ((1, []), (0, ["alert.opened"])):
        reviewer.post(f"/alerts/{Alert.objects.get().pk}/snooze/", {"days": days})
        assert types(news()) == told


def test_a_runs_alert_names_its_top_failure_and_outlasts_a_merge(api, news):
    for run, results in enumerate(["1" * 100, "0" * 12 + "1" * 88]):
        record_run(api, f"build {run}", results, failurePattern="no dry run")
    [message] = news()
    assert message.data["summary"].endswith("12×: “no dry run”")
    batch(api, "1" * 100, "other")
    merge_domains(source=api.domain("suite"), target=api.domain("other"), signature=SIGNATURE)
    assert (news(), Alert.objects.open().get().kind) == ([], "run")


def test_the_background_jobs_wait_for_a_lull_and_rest_between_looks(api, channel):
    batch(api, GOOD)
    watch_domains()
    batch(api, POOR)
    StoredAssessment.objects.update(claimed_at=timezone.now() + timedelta(hours=1))
    watch_domains()
    assert not Alert.objects.exists()
    StoredAssessment.objects.update(claimed_at=timezone.now() - timedelta(seconds=3))
    watch_domains()
    for seconds_ago, sent in ((-3600, 0), (3, 1), (9, 1)):
        Alert.objects.update(news_at=timezone.now() - timedelta(seconds=seconds_ago))
        announce_alerts()
        assert Delivery.objects.count() == sent


@pytest.mark.slow
def test_a_steady_domain_is_left_in_peace_and_a_fall_is_told_soon():
    assert per_thousand(runs=5, seed=7)[0] <= 0.2
    assert per_thousand(runs=1, seed=7, rate=0.75, size=3000)[1] <= 1 / 3
    assert samples_until_told(runs=40, seed=7) <= 22


def test_the_api_lists_alerts_newest_first_to_those_who_may_see_them(api, news):
    other = Api("borealis")
    for agent, domain in ((api, "first"), (other, "theirs"), (api, "second")):
        batch(agent, POOR, domain)
        news()
    batch(api, "1" * 40, "first")
    news()

    def domains(caller, **query):
        return [each["domain"] for each in caller.read("alerts", **query)["items"]]

    assert (domains(api), domains(Team())) == (["second", "first"], ["second", "theirs", "first"])
    assert (domains(api, open=True), domains(api, open=False)) == (["second"], ["first"])
    page = api.read("alerts", cursor=api.read("alerts", limit=1)["next"])
    assert ([bool(each["closedAt"]) for each in page["items"]], page["next"]) == ([True], None)
    assert 'selfmodel_open_alerts{agent="atlas"} 1.0' in Team().client.get("/metrics").text


def test_a_binary_that_short_lived_runners_lack_for_a_second_time_is_told_again(api, news):
    hosts, heard = (f"runner-{number}" for number in range(1000)), []
    for count, has_it in ((40, True), (12, False), (25, True), (12, False)):
        for host in islice(hosts, count):
            api.survey(host, binaries=["git", "ffmpeg"] if has_it else ["git"])
            api.record(success=has_it, host=host)
        heard += news()
    assert types(heard) == ["alert.opened", "alert.closed", "alert.opened"]
    assert "0 of 24 succeeded without ffmpeg" in heard[-1].text
