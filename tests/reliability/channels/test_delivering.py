from datetime import datetime, timedelta

import pytest
from django.db import OperationalError, transaction
from django.utils import timezone

from reliability.channels import jobs
from reliability.channels.jobs import claim, deliver, forget_orphans, start_deliveries
from reliability.channels.managing import add_channel, remove_channel, send_test
from reliability.models import Channel, Delivery
from tests.receivers import MailServer
from tests.reliability.channels.cast import queue, try_now


def test_a_webhook_gets_the_type_the_time_and_the_data(channel, receiver):
    queue(1)
    queued_at = Delivery.objects.get().created_at
    try_now(channel)
    [payload] = receiver.messages(channel.signing_secret)
    assert datetime.fromisoformat(payload.pop("timestamp")) == queued_at
    assert payload == {"type": "alert.opened", "data": {"n": 1}}
    assert channel.delivered_at
    assert not Delivery.objects.exists()


def test_a_message_stands_or_falls_with_its_transaction(channel, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks() as callbacks:
        with transaction.atomic():
            queue(1)
            transaction.set_rollback(True)
        queue(2)
    assert ([each.title for each in Delivery.objects.all()], len(callbacks)) == (["Alert 2"], 1)


def test_a_failed_message_keeps_its_id_and_its_place(channel, receiver, caplog):
    receiver.status = 503
    queue(1, 2)
    try_now(channel)
    try_now(channel)
    assert channel.error == "The receiver answered HTTP 503."
    assert caplog.messages == [f"Channel {channel.pk} (Webhook): {channel.error}"]
    channel.deliveries.filter(failures__gt=0).update(due_at=timezone.now() + timedelta(hours=1))
    assert claim(channel.pk) is None

    receiver.status = 200
    try_now(channel)
    try_now(channel)
    assert [each["data"]["n"] for each in receiver.messages(channel.signing_secret)] == [1, 2]
    assert receiver.ids[0] == receiver.ids[1] == receiver.ids[2] != receiver.ids[3]
    assert receiver.requests[0].body == receiver.requests[2].body
    assert channel.error == ""


def test_the_wait_doubles_up_to_five_minutes(channel, receiver):
    receiver.status, waits = 500, []
    queue(1)
    for failures in (0, 1, 5, 200):
        channel.deliveries.update(failures=failures)
        try_now(channel)
        waits.append((Delivery.objects.get().due_at - channel.failed_at).total_seconds())
    assert waits == [1, 2, 32, 300]


@pytest.mark.parametrize(
    ("status", "failures", "hours", "given_up"), [(500, 99, 23, 0), (500, 0, 25, 1), (400, 3, 0, 0), (400, 4, 0, 1)]
)
def test_when_a_message_is_given_up(channel, receiver, status, failures, hours, given_up):
    receiver.status = status
    queue(1)
    channel.deliveries.update(failures=failures, created_at=timezone.now() - timedelta(hours=hours))
    try_now(channel)
    assert (channel.given_up, Delivery.objects.count()) == (given_up, 1 - given_up)


def test_the_wait_is_as_long_as_the_receiver_asks(channel, receiver):
    receiver.status, receiver.retry_after = 429, "900"
    queue(1)
    try_now(channel)
    assert Delivery.objects.get().due_at - channel.failed_at == timedelta(seconds=900)


def test_a_receiver_that_is_gone_gets_nothing_more_until_a_test_arrives(channel, receiver, admin):
    receiver.status = 410
    queue(1, 2)
    try_now(channel)
    try_now(channel)
    assert (len(receiver.requests), channel.given_up, Delivery.objects.count()) == (1, 2, 0)
    assert "Stopped" in admin.get("/settings/channels/").text
    receiver.status = 200
    send_test(channel=channel)
    queue(3)
    try_now(channel)
    try_now(channel)
    assert [each["type"] for each in receiver.messages(channel.signing_secret)] == ["channel.test", "alert.opened"]


@pytest.mark.slow
def test_a_recipient_who_is_put_off_gets_each_email_later_and_in_order_and_holds_nobody_up(db, settings):
    settings.ALLOW_PRIVATE_URLS = True
    with MailServer() as server:
        channel = add_channel(url=f"{server.url},sam@example.com,nobody@example.com")
        server.busy.add("sam@example.com")
        queue(1, 2)
        try_now(channel)
        server.busy.clear()
        channel.deliveries.filter(failures__gt=0).update(due_at=timezone.now() + timedelta(hours=1))
        deliver(claim(channel.pk))
        assert claim(channel.pk) is None
        try_now(channel)
        try_now(channel)
    got = [f"{each['To']} {each['Subject']}" for each in server.messages]
    assert got == [f"{name}@example.com Alert {number}" for name in ("team", "sam") for number in (1, 2)]
    assert not Delivery.objects.exists()


def test_a_lease_bars_others_until_it_lapses(channel):
    queue(1, 2)
    first = claim(channel.pk)
    assert claim(channel.pk) is None
    Channel.objects.update(leased_until=timezone.now())
    assert claim(channel.pk).job.worker != first.job.worker
    deliver(first)
    assert claim(channel.pk) is None, "The first holder must not end the second's lease"


def test_a_busy_database_does_not_make_a_message_go_twice(channel, receiver, monkeypatch):
    queue(1)
    delivery, writing = claim(channel.pk), jobs.writing

    def busy_once():
        monkeypatch.setattr(jobs, "writing", writing)
        raise OperationalError

    monkeypatch.setattr(jobs, "writing", busy_once)
    monkeypatch.setattr(jobs.connection, "close", lambda: None)
    deliver(delivery)
    assert (len(receiver.requests), Delivery.objects.count()) == (1, 0)


def test_the_guard_is_asked_again_at_each_try(channel, receiver, settings):
    settings.ALLOW_PRIVATE_URLS = False
    queue(1)
    try_now(channel)
    assert "private address" in channel.error
    assert receiver.requests == []


def test_a_restored_channel_sends_nothing(channel, monkeypatch):
    monkeypatch.delattr("reliability.channels.jobs.send")
    Channel.objects.update(url="", signing_secret="")
    queue(1)
    try_now(channel)
    assert (channel.given_up, Delivery.objects.count()) == (1, 0)


def test_a_test_is_queued_once_tried_once_and_hurries_what_waits(channel, receiver):
    queue(1)
    channel.deliveries.update(due_at=timezone.now() + timedelta(hours=1))
    send_test(channel=channel)
    send_test(channel=channel)
    deliver(claim(channel.pk))
    receiver.status = 500
    try_now(channel)
    assert [each.json()["type"] for each in receiver.requests] == ["alert.opened", "channel.test"]
    assert (Delivery.objects.count(), channel.given_up) == (0, 0)


def test_a_channel_may_be_removed_during_a_try(channel):
    queue(1, 2)
    delivery = claim(channel.pk)
    remove_channel(channel=channel)
    deliver(delivery)
    assert (Channel.objects.count(), Delivery.objects.count()) == (0, 0)


def test_a_message_for_a_channel_just_removed_is_cleared_away(channel):
    queue(1, 2)
    Delivery.objects.filter(title="Alert 1").update(channel=channel.pk + 1)
    forget_orphans()
    assert [each.title for each in Delivery.objects.all()] == ["Alert 2"]


def test_an_idle_look_is_one_query(channel, django_assert_num_queries):
    with django_assert_num_queries(1):
        start_deliveries()
