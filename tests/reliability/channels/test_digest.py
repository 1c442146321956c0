import json
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from reliability.channels import digest
from reliability.channels.digest import queue_digests
from reliability.channels.managing import set_digest
from reliability.corrections.domains import follow_up
from reliability.models import Channel, Delivery
from tests.cast import Api


def due_channel(**fields):
    return Channel.objects.create(**{"url": "http://127.0.0.1/", "digest_due_at": timezone.now(), **fields})


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2026-03-23T07:59", "2026-03-23T08:00"),
        ("2026-03-23T08:00", "2026-03-30T07:00"),  # The clocks change in between.
        ("2026-03-29T23:30", "2026-03-30T07:00"),
    ],
)
def test_it_is_due_on_monday_at_nine_in_the_sites_zone(monkeypatch, settings, now, expected):
    settings.TIME_ZONE = "Europe/Berlin"
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat(now).replace(tzinfo=UTC))
    assert digest.next_digest_time() == datetime.fromisoformat(expected).replace(tzinfo=UTC)


def test_it_tells_each_channel_of_its_own_agents(api, settings):
    settings.SITE_URL = "https://selfmodel.test"
    api.record_all({"domain": f"weak-{n}", "success": False} for n in range(7))
    api.record("fine", True)
    follow_up(domain=api.domain("weak-0"), owner="Sam", note="", by="test")
    Api("scout").record("browsing")
    everything, own = due_channel(), due_channel(agent=api.agent)
    queue_digests()

    assert "Newly weak: 8" in everything.deliveries.get().text
    message = own.deliveries.get()
    assert (message.type, message.title) == ("audit.digest", "Selfmodel's weekly audit of atlas")
    assert message.text.startswith("8 domains, since")
    for words in ("Newly weak: 7", "weak-0 (atlas) scores 53%: 0 of 1", "Owner: Sam.", "and 2 more"):
        assert words in message.text
    data = json.loads(message.data)
    assert message.text.endswith(f"\n{data['url']}")
    assert data["url"].startswith("https://selfmodel.test/audit/?since=")
    assert [(each["name"], each["count"]) for each in data["sections"] if each["count"]] == [("new", 7)]
    assert "scout" not in message.text + message.data


def test_only_a_channel_that_is_due_gets_one(db):
    due_channel(url="http://127.0.0.1/never", digest_due_at=None)
    due_channel(url="http://127.0.0.1/later", digest_due_at=timezone.now() + timedelta(hours=1))
    due_channel(url="")
    late = due_channel(digest_due_at=timezone.now() - timedelta(weeks=5))
    queue_digests()
    queue_digests()
    assert Delivery.objects.get().channel == late
    assert "Nothing needs attention" in Delivery.objects.get().text


def test_two_servers_that_both_find_it_due_send_one(db, monkeypatch):
    due_channel()
    compose = digest._digest

    def overtaken(agent):
        monkeypatch.setattr(digest, "_digest", compose)
        queue_digests()
        return compose(agent)

    monkeypatch.setattr(digest, "_digest", overtaken)
    queue_digests()
    assert Delivery.objects.count() == 1


def test_asking_for_it_again_does_not_put_it_off(db):
    channel = due_channel()
    set_digest(channel=channel, wanted=True)
    assert Channel.objects.get().digest_due_at == channel.digest_due_at
