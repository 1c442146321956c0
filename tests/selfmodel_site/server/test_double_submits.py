import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
import requests
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client

from reliability.models import Channel, Domain, Import, Lesson, Sample
from selfmodel_site.accounts.people import issue_setup_token
from selfmodel_site.models import ApiKey, Submission
from selfmodel_site.server import double_submits
from tests.cast import PASSWORD
from tests.forms import filled, hidden_fields
from tests.live import Server

ONCE = "That form was sent twice, and counted once."
PERSON = {"username": "new", "password1": PASSWORD, "password2": PASSWORD, "role": "viewer"}
KEY_PAGES = ["/settings/keys/new/", "/settings/keys/team/"]


def double_click(client, address, form):
    """The page that the second click leads to. The first answer is dropped, with its cookies."""
    client.post(address, form)
    client.cookies.pop("messages", None)
    return client.post(address, form, follow=True)


def upload(client, form, content):
    file = io.BytesIO(content)
    file.name = "week.csv"
    return client.post("/import/", form | {"file": file}, follow=True)


def test_a_person_is_added_once_and_it_is_said(admin):
    page = double_click(admin, "/settings/people/new/", filled(admin, "/settings/people/new/", **PERSON))
    assert [str(each) for each in page.context["messages"]] == ["Added new.", ONCE]
    assert PASSWORD not in str(Submission.objects.values().get())


def test_a_message_that_did_arrive_is_not_shown_twice(admin):
    form = filled(admin, "/settings/people/new/", **PERSON)
    admin.post("/settings/people/new/", form)
    assert admin.post("/settings/people/new/", form, follow=True).text.count("Added new.") == 1


def test_domains_are_merged_once_though_the_page_is_then_gone(reviewer, api):
    api.record_all({"domain": name, "success": True} for name in ("db", "database"))
    address = f"{api.domain('db').get_absolute_url()}merge/"
    page = double_click(reviewer, address, filled(reviewer, address, target=api.domain().pk, why="the same"))
    assert page.request["PATH_INFO"] == api.domain().get_absolute_url()
    assert ONCE in page.text
    assert Domain.objects.get().sample_count == 2


def test_lessons_are_merged_once(reviewer, api):
    api.record_all({"domain": "database", "success": False, "failurePattern": text} for text in "ab")
    address = f"{api.domain().get_absolute_url()}lessons/merge/?" + "&".join(
        f"lesson={each.pk}" for each in Lesson.objects.all()
    )
    page = double_click(reviewer, address, filled(reviewer, address, text="both", why="the same"))
    assert [str(each) for each in page.context["messages"]] == ["Merged 2 lessons.", ONCE]
    assert api.domain().log.count() == 1


def test_a_file_is_imported_once_and_another_from_the_same_page_is_not_taken_for_it(reviewer, api):
    form = filled(reviewer, "/import/", agent="atlas")
    for content in (b"domain,success\na,1", b"domain,success\na,1", b"domain,success\na,0"):
        upload(reviewer, form, content)
    assert Import.objects.count() == 2


def test_a_repeated_message_keeps_its_link_and_its_text_stays_inert(reviewer, api):
    form = filled(reviewer, "/record/", agent=api.agent.pk, domain="<i>", result="success")
    assert '/">&lt;i&gt;</a> has' in double_click(reviewer, "/record/", form).text
    address = f"{api.domain('<i>').get_absolute_url()}follow-up/"
    assert "Saved for &lt;i&gt;." in double_click(reviewer, address, filled(reviewer, address, note="x")).text


def test_the_same_thing_from_a_fresh_page_is_done_again(reviewer, api):
    api.record()
    address = f"{api.domain().get_absolute_url()}follow-up/"
    for _ in range(2):
        reviewer.post(address, filled(reviewer, address, note="looked again"))
    assert api.domain().log.count() == 2


def test_a_script_that_sends_its_cookie_as_the_token_is_never_taken_for_a_repeat(reviewer, api):
    reviewer.get("/record/")
    form = {"agent": api.agent.pk, "domain": "a", "result": "success"}
    for _ in range(2):
        reviewer.post("/record/", form | {"csrfmiddlewaretoken": reviewer.cookies["csrftoken"].value})
    assert Sample.objects.count() == 2


def test_a_form_that_was_refused_or_crashed_can_be_sent_again(admin, monkeypatch):
    form, taken = filled(admin, "/settings/people/new/", **PERSON), User.objects.create(username="new")
    assert "already exists" in admin.post("/settings/people/new/", form).text
    taken.delete()
    with monkeypatch.context() as patch:
        patch.setattr("selfmodel_site.accounts.administration.set_access", lambda **_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            admin.post("/settings/people/new/", form)
    assert "Added new." in admin.post("/settings/people/new/", form, follow=True).text


def test_a_form_whose_first_answer_never_came_is_not_done_again(admin, monkeypatch):
    monkeypatch.setattr(double_submits, "PATIENCE", 0.1)
    form = filled(admin, "/settings/people/new/", **PERSON)
    admin.post("/settings/people/new/", form)
    Submission.objects.update(location="")
    assert admin.post("/settings/people/new/", form).status_code == 409


def test_submissions_are_forgotten_after_a_day(db):
    for name, hours in (("old", 25), ("new", 23)):
        Submission.objects.create(fingerprint=name)
        Submission.objects.filter(fingerprint=name).update(at=F("at") - timedelta(hours=hours))
    double_submits.forget_submissions()
    assert Submission.objects.get().fingerprint == "new"


@pytest.mark.parametrize("address", KEY_PAGES)
def test_a_second_click_shows_the_same_key_and_a_late_reload_shows_none(admin, address):
    form = filled(admin, address, agent="atlas")
    first, second = admin.post(address, form), admin.post(address, form)
    key = first.context["key"]
    assert "sent twice" not in first.text
    assert key in second.text
    assert "made one key: this one" in second.text

    ApiKey.objects.update(created_at=F("created_at") - timedelta(minutes=2))
    late = admin.post(address, form).text
    assert key not in late
    assert f"/settings/keys/{ApiKey.objects.get().pk}/revoke/" in late


def test_a_reload_does_not_bring_a_revoked_key_back(admin):
    form = filled(admin, KEY_PAGES[0], agent="atlas")
    admin.post(KEY_PAGES[0], form)
    admin.post(f"/settings/keys/{ApiKey.objects.get().pk}/revoke/")
    assert "It has been revoked" in admin.post(KEY_PAGES[0], form).text
    assert ApiKey.objects.get().revoked_at


def test_each_fresh_page_makes_a_key_of_its_own(admin):
    keys = {admin.post(KEY_PAGES[0], filled(admin, KEY_PAGES[0], agent="atlas")).context["key"] for _ in range(2)}
    assert len(keys) == 2


def test_a_reloaded_webhook_is_one_channel_and_says_so(admin, settings):
    settings.ALLOW_PRIVATE_URLS = True
    form = filled(admin, "/settings/channels/new/", url="http://127.0.0.1/hook")
    first, second = (admin.post("/settings/channels/new/", form).text for _ in range(2))
    assert ("made one channel" in first, "made one channel" in second) == (False, True)
    assert Channel.objects.get().signing_secret in second


def test_the_first_admins_second_click_signs_them_in_and_nobody_else(db):
    address = f"/setup/?token={issue_setup_token()}"
    Client().post(address, PERSON)
    assert "already made, so you are signed in" in Client().post(address, PERSON, follow=True).text
    assert Client().post(address, PERSON | {"password1": "a guess"}).status_code == 403


def test_a_second_click_on_sign_in_is_not_an_expired_form(viewer):
    browser = Client(enforce_csrf_checks=True)
    form = filled(browser, "/accounts/login/", username="viewer", password=PASSWORD)
    assert [browser.post("/accounts/login/", form)["Location"] for _ in range(2)] == ["/", "/"]


@pytest.mark.slow
def test_clicks_that_reach_two_servers_at_once_count_once(server, tmp_path):
    with Server(tmp_path / "other", beside=server) as other:

        def at_once(path, cookies, **typed):
            page = requests.get(server.url + path, cookies=cookies)
            form, jar, together = hidden_fields(page.text) | typed, cookies | page.cookies.get_dict(), Barrier(4)

            def send(each):
                together.wait()
                return requests.post(each.url + path, form, cookies=jar, allow_redirects=False)

            with ThreadPoolExecutor(4) as pool:
                return list(pool.map(send, [server, other] * 2))

        answers = at_once(server.setup_link.removeprefix(server.url), {}, **PERSON | {"username": "admin"})
        assert [each.headers.get("Location") for each in answers] == ["/"] * 4
        cookies = answers[-1].cookies.get_dict()

        answers = at_once("/settings/people/new/", cookies, **PERSON)
        assert [each.headers.get("Location") for each in answers] == ["/settings/"] * 4

        answers = at_once("/settings/keys/new/", cookies, agent="atlas")
        assert [each.status_code for each in answers] == [200] * 4
        assert sum("sent twice" in each.text for each in answers) == 3
        assert requests.get(f"{other.url}/settings/", cookies=cookies).text.count("/revoke/") == 1
