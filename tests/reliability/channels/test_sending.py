"""Real couriers, and real receivers on loopback."""

import base64

import pytest
from aiosmtpd.smtp import AuthResult

from reliability.channels import sending
from reliability.channels.errors import Undelivered
from reliability.channels.sending import Outgoing, send
from tests.live import free_port
from tests.receivers import MailServer, WebhookReceiver

pytestmark = pytest.mark.usefixtures("names")

SECRET = "whsec_c2lnbmluZyBzZWNyZXQ="
MESSAGE = Outgoing("sm-1", '{"type": "失敗"}', "A title", "Some text 失敗\nhttp://site/link", "http://site")
OVER_HTTP = ["http://127.0.0.1:{}/TOKEN", "mmost://127.0.0.1:{}/TOKEN"]


def post(url, message=MESSAGE, allow_private=True):
    send(url, message, signing_secret=SECRET, allow_private=allow_private)


def test_a_webhook_is_signed_and_carries_its_urls_password():
    with WebhookReceiver() as receiver:
        post(receiver.url.replace("//", "//sam:word@") + "?a=b")
    assert receiver.messages(SECRET) == [{"type": "失敗"}]
    [request] = receiver.requests
    assert (request.path, request.headers["webhook-id"]) == ("/hook?a=b", "sm-1")
    assert request.headers["authorization"] == f"Basic {base64.b64encode(b'sam:word').decode()}"


def test_a_webhook_stays_one_though_its_address_looks_like_a_chats():
    with WebhookReceiver() as receiver:
        post(f"{receiver.url}s/{'a' * 26}")
    assert receiver.messages(SECRET) == [{"type": "失敗"}]


@pytest.mark.parametrize(("name", "tries"), [("team", None), ("nobody", 1)])
def test_a_mail_servers_4xx_is_worth_another_try_and_its_5xx_is_not(name, tries):
    server = MailServer()
    server.busy.add("team@example.com")
    with server, pytest.raises(Undelivered, match=r"^The mail server refused the recipient") as failure:
        post(server.url.replace("team", name))
    assert (failure.value.tries, failure.value.owed) == (tries, "")


def test_a_chat_gets_the_title_and_the_text():
    with WebhookReceiver(200) as receiver:
        post(f"mmost://127.0.0.1:{receiver.port}/TOKEN")
    assert [each.json()["text"] for each in receiver.requests] == [f"{MESSAGE.title}\r\n{MESSAGE.text}"]


@pytest.mark.parametrize("url", OVER_HTTP)
def test_a_redirect_is_not_followed(url):
    with WebhookReceiver() as elsewhere, WebhookReceiver(307, location=elsewhere.url) as receiver:
        with pytest.raises(Undelivered, match=r"HTTP 307\. Redirects are not followed"):
            post(url.format(receiver.port))
        assert (len(receiver.requests), elsewhere.requests) == (1, [])


@pytest.mark.parametrize("url", [*OVER_HTTP, "mailto://127.0.0.1:{}?from=a@example.com"])
def test_a_private_address_is_refused_when_sending(url):
    with WebhookReceiver() as receiver, pytest.raises(Undelivered, match="private address"):
        post(url.format(receiver.port), allow_private=False)
    assert receiver.requests == []


def test_a_proxy_is_used_where_private_addresses_are_allowed(monkeypatch):
    with WebhookReceiver() as proxy, WebhookReceiver() as receiver:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "")
        post(receiver.url)
    assert ([each.path for each in proxy.requests], receiver.requests) == ([receiver.url], [])


@pytest.mark.parametrize("url", [*OVER_HTTP, "mailto://sam:TOKEN@127.0.0.1:{}?from=a@example.com"])
def test_an_error_is_told_without_the_url(url, capfd):
    with pytest.raises(Undelivered, match=r"^Connection refused\.$"):
        post(url.format(free_port()))
    assert capfd.readouterr() == ("", "")


def test_https_to_a_plain_port_is_explained():
    with WebhookReceiver() as receiver, pytest.raises(Undelivered, match="No secure connection"):
        post(receiver.url.replace("http:", "https:"))


@pytest.mark.slow
def test_a_dripping_receiver_is_cut_off(monkeypatch):
    monkeypatch.setattr(sending, "DEADLINE", 4)
    with WebhookReceiver(dripping=True) as receiver, pytest.raises(Undelivered, match="within 4 seconds"):
        post(receiver.url)
    assert len(receiver.requests) == 1


def test_mail_is_plain_text_and_a_title_adds_no_header():
    title = "Weak\r\nBcc: sam@example.com =?utf-8?q?=0D=0AX-Added:_yes?="
    with MailServer() as server:
        post(server.url, MESSAGE._replace(title=title, text="<b>失敗</b> @sam\nhttp://site/link"))
    [mail] = server.messages
    assert mail["Subject"] == "Weak Bcc: sam@example.com = ?utf-8?q?=0D=0AX-Added:_yes?="
    assert (mail["Bcc"], mail["X-Added"], mail["To"], mail["X-Selfmodel-Id"]) == (
        None,
        None,
        "team@example.com",
        "sm-1",
    )
    assert mail.get_content_type() == "text/plain"
    assert mail.get_content().splitlines() == ["<b>失敗</b> @sam", "http://site/link"]


def test_mail_that_one_recipient_refuses_for_good_is_not_worth_another_try():
    with MailServer() as server, pytest.raises(Undelivered, match=r"Only some.*refused the recipient") as failure:
        post(f"{server.url},nobody@example.com")
    assert (len(server.messages), failure.value.tries) == (1, 1)


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_a_mail_server_is_given_the_password():
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"right", handled=False)

    with MailServer(authenticator=check, auth_require_tls=False) as server:
        with pytest.raises(Undelivered, match="refused the user name or password"):
            post(server.url.replace("//", "//sam:wrong@"))
        post(server.url.replace("//", "//sam:right@"))
    assert len(server.messages) == 1
