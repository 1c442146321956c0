"""Real servers. Messages are queued by another process, as a command's would be."""

from contextlib import closing

import pytest

from tests.live import Server, wait_until
from tests.receivers import ALLOW_LOOPBACK, MailServer, WebhookReceiver

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, migrated):
    env = ALLOW_LOOPBACK | {"SELFMODEL_LOG_LEVEL": "DEBUG"}
    with closing(Server(tmp_path, copy_of=migrated, env=env)) as server:
        yield server


def add(site, url, *options):
    return site.manage("add_channel", url, *options).stdout.strip()


def shell(site, code):
    return site.manage("shell", "--no-imports", "-c", f"from tests.reliability.channels.cast import *; {code}").stdout


def numbers(receiver, secret):
    return [each["data"]["n"] for each in receiver.messages(secret)]


def wait_until_empty(site):
    wait_until(lambda: shell(site, "print(Channel.objects.filter(deliveries__isnull=False).count())") == "0\n")


def test_messages_outlast_a_receiver_that_is_down_and_a_kill(site):
    receiver, mail = WebhookReceiver(), MailServer()
    secret = add(site, f"{receiver.url}/TOKEN")
    add(site, mail.url)
    site.start()
    shell(site, "queue(1, 2, 3)")
    wait_until(lambda: site.log.read_text().count("Connection refused") == 2)
    site.kill()
    with receiver, mail:
        site.start()
        wait_until_empty(site)
    assert numbers(receiver, secret) == [1, 2, 3]
    assert [each["Subject"] for each in mail.messages] == ["Alert 1", "Alert 2", "Alert 3"]
    assert "TOKEN" not in site.log.read_text()
    assert secret not in site.log.read_text()


def test_a_dripping_receiver_holds_up_nothing_else_and_a_kill_repeats_its_id(site):
    with WebhookReceiver(dripping=True) as slow, WebhookReceiver() as quick:
        slow_secret, quick_secret, key = add(site, slow.url), add(site, quick.url), site.key()
        site.start()
        shell(site, "queue(1, 2)")
        wait_until(lambda: slow.requests and len(quick.requests) == 2)
        assert site.call("/v1/self-model/outcome", {"domain": "a", "success": True}, key=key).status == 200
        assert (numbers(slow, slow_secret), numbers(quick, quick_secret)) == ([1], [1, 2])
        assert "No whole answer" not in site.log.read_text()
        site.kill()
        slow.dripping = False
        site.start()
        wait_until(lambda: len(slow.requests) == 3)
    assert numbers(slow, slow_secret) == [1, 1, 2]
    assert slow.ids[0] == slow.ids[1] != slow.ids[2]


def test_two_servers_send_each_message_once_and_in_order(site, tmp_path):
    with WebhookReceiver() as one, WebhookReceiver() as other, site, Server(tmp_path, beside=site):
        secrets = {receiver: add(site, receiver.url) for receiver in (one, other)}
        shell(site, "import time; [(queue(n), time.sleep(0.3)) for n in range(15)]")
        wait_until_empty(site)
    assert [numbers(*each) for each in secrets.items()] == [list(range(15))] * 2


def test_a_digest_that_fell_due_is_sent_once_and_links_to_where_the_server_listens(site):
    with WebhookReceiver() as receiver:
        secret = add(site, receiver.url, "--digest")
        shell(site, "Channel.objects.update(digest_due_at=timezone.now())")
        site.start()
        wait_until(lambda: receiver.requests)
        wait_until_empty(site)
    [digest] = receiver.messages(secret)
    assert digest["data"]["url"].startswith(f"{site.url}/audit/")
