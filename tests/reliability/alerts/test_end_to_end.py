from itertools import cycle

import pytest

from tests.live import Server, wait_until
from tests.receivers import ALLOW_LOOPBACK, MailServer, WebhookReceiver

HOSTS = [f"build-{number}" for number in range(1, 9)]


@pytest.mark.slow
def test_a_binary_lost_on_one_host_of_eight_is_one_message_and_its_return_is_another(tmp_path):
    with (
        WebhookReceiver() as receiver,
        MailServer() as mail,
        Server(tmp_path / "one", env=ALLOW_LOOPBACK) as one,
        Server(tmp_path / "two", beside=one) as two,
    ):
        key, servers, turn = one.key(), cycle([one, two]), cycle(range(13))
        secret = one.manage("add_channel", receiver.url).stdout.strip()
        one.manage("add_channel", mail.url)
        binaries = {}

        def send(path, body):
            assert next(servers).call(f"/v1/{path}", body, key=key).status == 200

        def survey(host, *names):
            binaries[host] = names
            send("inventory/snapshots", {"host": host, "binaries": [{"name": name} for name in names]})

        def work(rounds):
            for host in HOSTS * rounds:
                success = next(turn) > 0 and "ffmpeg" in binaries[host]
                send("self-model/outcome", {"domain": "video", "host": host, "success": success})

        def heard(count):
            wait_until(lambda: min(len(receiver.requests), len(mail.messages)) >= count)

        for host in HOSTS:
            survey(host, "git", "ffmpeg")
        work(15)
        survey("build-3", "git")
        work(12)
        heard(1)
        work(12)
        survey("build-3", "git", "ffmpeg")
        work(6)
        heard(2)
        work(6)
        # Each channel's messages keep their order, so once this one has come, any extra one would have too.
        send("self-model/outcomes", {"outcomes": [{"domain": "last", "success": False}] * 10})
        heard(3)

        opened, closed, last = receiver.messages(secret)
        assert [each["type"] for each in (opened, closed, last)] == ["alert.opened", "alert.closed", "alert.opened"]
        assert "on build-3 since it lost ffmpeg" in opened["data"]["summary"]
        assert closed["data"]["id"] == opened["data"]["id"]
        subjects = [each["Subject"] for each in mail.messages]
        assert subjects == ["Alert: video (atlas)", "Alert closed: video (atlas)", "Alert: last (atlas)"]
        assert "on build-3 since it lost ffmpeg" in mail.messages[0].get_body().get_content()
        assert "Traceback" not in one.log.read_text() + two.log.read_text()
