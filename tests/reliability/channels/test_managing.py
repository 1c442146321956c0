"""The pages and the command."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from reliability.models import Channel
from selfmodel_site.management.commands import add_channel as command
from tests.reliability.channels.cast import try_now

PAGE = "/settings/channels/"


@pytest.fixture
def run(db, monkeypatch, capsys):
    monkeypatch.setattr(command, "migrate", lambda: None)
    return lambda *arguments: (call_command("add_channel", *arguments), capsys.readouterr().out)[1]


def test_the_command_prints_a_webhooks_secret_alone(run, api, receiver):
    printed = run(receiver.url, "--agent", "Atlas", "--digest")
    channel = Channel.objects.get()
    assert printed == f"{channel.signing_secret}\n"
    assert (channel.agent, channel.digest_due_at > timezone.now()) == (api.agent, True)
    assert run(receiver.url) != printed


def test_the_command_prints_nothing_for_a_chat(run):
    assert run("https://hooks.slack.com/services/T1/B1/TOKEN", "--name", "#agents") == ""
    assert str(Channel.objects.get()) == "Slack: #agents"


def test_the_command_refuses_what_it_cannot_add(run, channel, settings):
    for arguments, advice in [
        ([channel.url], "there already"),
        ([channel.url, "--agent", "nobody"], "no agent 'nobody'"),
        ([channel.url, "--agent", ""], "no agent"),
        ([f"{channel.url}\nmore"], "one line"),
        ([channel.url + "x" * 2000], "at most 2,000"),
    ]:
        with pytest.raises(CommandError, match=advice):
            run(*arguments)
    settings.ALLOW_PRIVATE_URLS = False
    with pytest.raises(CommandError, match="SELFMODEL_ALLOW_PRIVATE_URLS=1"):
        run(f"{channel.url}/other")
    assert Channel.objects.count() == 1


def test_a_secret_is_shown_to_the_form_that_made_it_and_never_again(admin, receiver):
    form = {"url": f"{receiver.url}/TOKEN", "token": "one"}
    clicks = [admin.post(f"{PAGE}new/", form) for _ in range(2)]
    channel = Channel.objects.get()
    assert all(channel.signing_secret in each.text and "no-store" in each["Cache-Control"] for each in clicks)

    refusals = [admin.post(f"{PAGE}new/", form | {"token": "two"}).text]
    Channel.objects.update(created_at=timezone.now() - timedelta(minutes=2))
    refusals.append(admin.post(f"{PAGE}new/", form).text)
    assert all("there already" in each and "whsec_" not in each for each in refusals)
    for address in (PAGE, f"{PAGE}{channel.pk}/remove/"):
        page = admin.get(address).text
        assert f"Webhook: 127.0.0.1:{receiver.port}" in page
        assert "TOKEN" not in page
        assert "whsec_" not in page


def test_a_refused_url_stays_in_the_form(admin):
    page = admin.post(f"{PAGE}new/", {"url": "syslog://typed"}).text
    assert "Start the URL with" in page
    assert 'value="syslog://typed"' in page


def test_the_page_shows_the_last_delivery_or_its_error(admin, channel, receiver):
    assert "Nothing sent yet" in admin.get(PAGE).text
    for status, words in [(204, "Delivered"), (404, "HTTP 404")]:
        receiver.status = status
        waiting = admin.post(f"{PAGE}{channel.pk}/test/", follow=True).text
        assert "1 message on the way" in waiting
        assert "hx-trigger" in waiting
        try_now(channel)
        page = admin.get(PAGE).text
        assert words in page
        assert "hx-trigger" not in page
    Channel.objects.update(url="")
    assert "Needs its URL" in admin.get(PAGE).text


def test_a_second_click_on_the_digest_or_on_remove_does_no_harm(admin, channel):
    for form, words in [({"wanted": ""}, "Stop digest"), ({}, "Start digest")]:
        for _ in range(2):
            assert words in admin.post(f"{PAGE}{channel.pk}/digest/", form, follow=True).text
    for _ in range(2):
        assert "No channels yet" in admin.post(f"{PAGE}{channel.pk}/remove/", follow=True).text
