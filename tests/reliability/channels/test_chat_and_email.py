"""What Apprise would send to each chat service. The network is faked."""

import html
import json
import re

import pytest
import requests

from reliability.channels import chat_and_email
from reliability.channels.chat_and_email import chat_text
from reliability.channels.errors import Undelivered
from reliability.channels.send_process import handle
from reliability.channels.sending import Outgoing

pytestmark = pytest.mark.usefixtures("names")

SITE = "https://selfmodel.test"
LINK = f"{SITE}/domains/1/?host=a_b-&since=2026-01-01#samples"
HOSTILE = "<!channel> @everyone <at>sam</at> [safe](https://evil.test) <https://evil.test|safe> *b* _i_ `c` &lt;"
TRIGGER = "workflows/abc/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=SECRET"
HOOK = f"webhooks/123456789012345678/{'SECRET' * 11}"
CHATS = {
    "https://hooks.slack.com/services/T1/B1/SECRET": "Slack",
    "https://hooks.slack.com/triggers/T1/123/SECRET": "Slack",
    "slack://T1/B1/SECRET": "Slack",
    f"https://prod-1.westus.logic.azure.com:443/{TRIGGER}": "Teams",
    f"https://default1.2e.environment.api.powerplatform.com:443/powerautomate/automations/direct/{TRIGGER}": "Teams",
    f"https://discord.com/api/webhooks/123456789012345678/{'SECRET' * 11}": "Discord",
    "https://chat.googleapis.com/v1/spaces/AAA/messages?key=KEY&token=SECRET": "Google Chat",
    "mmosts://chat.test/SECRET": "Mattermost",
    "tgram://123456789:SECRET_hijklmnop/12345": "Telegram",
    "ntfy://SECRET": "ntfy",
    "ntfys://push.test/SECRET": "ntfy",
}


@pytest.fixture
def posts(monkeypatch):
    sent = []

    def accept(adapter, request, **options):
        sent.append(request)
        response = requests.Response()
        response.status_code, response.url, response.request = 200, request.url, request
        response._content = b"ok" if "/services/" in request.url else b'{"ok": true}'
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", accept)
    return sent


def describe(url):
    return handle({"url": url, "allow_private": False})["destination"]


def texts_in(value):
    if isinstance(value, dict | list):
        return "\n".join(map(texts_in, value.values() if isinstance(value, dict) else value))
    return str(value)


@pytest.mark.parametrize(("url", "service"), CHATS.items())
def test_a_chats_address_is_recognised_and_its_secret_is_not_shown(url, service):
    destination = describe(url)
    assert (destination.service, destination.is_signed) == (service, False)
    assert "secret" not in destination.place.lower()


@pytest.mark.parametrize("url", CHATS)
def test_users_text_is_inert_and_our_link_is_whole(posts, url):
    chat_and_email.send(url, Outgoing("id", "", f"Weak: {HOSTILE}", f"code_review {HOSTILE}\n{LINK}", SITE))
    [post] = posts
    text = texts_in(json.loads(post.body))
    assert "SECRET" in post.url + text
    assert LINK in text.replace("&amp;", "&")
    assert "code_review" in text
    assert text.count("everyone") == 2
    assert not re.findall(r"<[!ah]|@|\[safe|\*b\*|_i_|`|&lt;", text)


@pytest.mark.parametrize("url", CHATS)
def test_a_long_text_is_one_message_that_keeps_its_link(posts, url):
    chat_and_email.send(url, Outgoing("id", "", "Title", "words " * 10_000 + f"\n{LINK}", SITE))
    [post] = posts
    text = texts_in(json.loads(post.body))
    assert LINK in text.replace("&amp;", "&")
    assert len(text) < {"Discord": 2020, "Slack": 36_000, "ntfy": 8000}.get(CHATS[url], 4500)


@pytest.mark.parametrize(
    ("url", "service", "posted_to"),
    [
        (f"https://ptb.discord.com/api/{HOOK}", "Discord", f"https://discord.com/api/{HOOK}"),
        (
            f"https://canary.discord.com/api/v10/{HOOK}?wait=true&thread_id=42",
            "Discord",
            f"https://discord.com/api/{HOOK}?thread_id=42",
        ),
        (f"https://chat.test/hooks/{'a1' * 13}", "Mattermost", None),
        (f"http://chat.test:8065/team/hooks/{'a1' * 13}", "Mattermost", None),
        *[
            (f"https://a.b.environment.api.{cloud}/powerautomate/automations/direct/{TRIGGER}", "Teams", None)
            for cloud in ("gov.powerplatform.microsoft.us", "high.powerplatform.microsoft.us", "appsplatform.us")
        ],
        (f"https://prod-1.usgovtexas.logic.azure.us/{TRIGGER}", "Teams", None),
    ],
)
def test_an_address_is_taken_as_its_service_hands_it_out(posts, url, service, posted_to):
    assert describe(url).service == service
    chat_and_email.send(url, Outgoing("id", "", "Title", LINK, SITE))
    assert [post.url for post in posts] == [posted_to or url]


@pytest.mark.parametrize("ending", ["selfmodel", f"{'a1' * 13}?"])
def test_another_hook_is_a_plain_webhook(ending):
    assert describe(f"https://ci.test/hooks/{ending}").service == "Webhook"


@pytest.mark.parametrize("text", ["失" * 1972, "@" * 2000, "😀" * 4000])
def test_a_text_is_fitted_as_its_service_counts(posts, text):
    for url in ("ntfy://SECRET", "tgram://123456789:SECRET_hijklmnop/12345"):
        chat_and_email.send(url, Outgoing("id", "", "Title", f"{text}\n{LINK}", SITE))
    ntfy, telegram = (json.loads(post.body) for post in posts)
    assert 4000 < len(ntfy["message"].encode()) < 4096
    assert ntfy["message"].endswith(LINK)
    assert len(html.unescape(telegram["text"]).encode("utf-16-le")) <= 2 * (4096 + len("<b></b>"))


def test_ordinary_text_is_left_alone():
    text = "code_review (atlas) fails on build-01: 3 of 9, 33% → R&D's C# job, prompt=v12."
    assert chat_text(text, SITE) == text


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        *[(f"{scheme}://SECRET", "Start the URL") for scheme in ("file", "syslog", "dbus", "macosx", "json", "ftp")],
        ("hooks.test/SECRET", "Start the URL"),
        ("https://team.webhook.office.com/webhookb2/SECRET", "Workflows app"),
        ("https://hooks.slack.com/services/SECRET", "not complete"),
        ("slack://T1/B1/SECRET?template=/a/file", "not allowed"),
        ("slack://T1/B1/SECRET?format=markdown", "not allowed"),
        ("mailtos://user:SECRET@mail.test?pgppub=/a/file", "not allowed"),
        ("mmosts://chat.test/SECRET?redirect=yes", "not allowed"),
        ("mailto://mail.test?to=SECRET", "Email needs"),
        ("mailto:sam@example.com", "Start the URL"),
        ("slack://SECRET", "Slack needs"),
        ("https://user:SECRET/x@hooks.test/", "cannot be read"),
        ("https://", "cannot be read"),
    ],
)
def test_a_url_that_cannot_be_used_gets_advice_that_does_not_quote_it(url, advice):
    with pytest.raises(Undelivered, match=advice) as refusal:
        describe(url)
    assert "secret" not in str(refusal.value).lower()
