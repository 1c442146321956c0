"""A host's snapshots share the items that they have in common."""

import random
from importlib import import_module

from django.apps import apps
from django.utils import timezone

from inventory.models import Host, Item, inventory_of
from inventory.surveys.holdings import last_listings, snapshots_having


def binaries(versions):
    return [{"name": name, "version": version} for name, version in versions.items()]


def test_one_new_version_stores_one_item(api):
    versions = {f"tool{number}": "1" for number in range(500)}
    api.survey(binaries=binaries(versions))

    api.survey(binaries=binaries(versions | {"tool7": "2"}))

    assert Item.objects.count() == 501


def test_every_snapshot_reads_as_it_was_sent_however_hosts_and_sessions_take_turns(api):
    chance, sent = random.Random(1), {}
    for _ in range(60):
        versions = {name: chance.choice("1112") for name in "abcd" if chance.random() < 0.8}
        host = chance.choice(["one", "two"])
        receipt = api.survey(host, sessionId=chance.choice("xyz"), binaries=binaries(versions))
        assert sent.setdefault(receipt["snapshotId"], versions) == versions

    assert {pk: {each.name: each.version for each in inventory_of(pk).values()} for pk in sent} == sent
    assert Item.objects.of(sent).count() == sum(map(len, sent.values())) > Item.objects.count()
    assert snapshots_having("a", sent) == {pk for pk in sent if "a" in sent[pk]}
    for host in api.agent.hosts.all():
        having = [survey for survey in host.surveys.order_by("id") if "a" in sent[survey.snapshot_id]]
        assert last_listings("a", [host.pk]) == {host.pk: having[-1]}


def test_an_item_that_another_session_already_has_still_renews_this_one(api):
    for session, version in [("a", "1"), ("b", "2")]:
        api.survey(sessionId=session, binaries=binaries({"git": version}))
    api.send("inventory/gaps", host="build-01", what="git", why="it crashes")

    api.survey(sessionId="a", binaries=binaries({"git": "2"}))

    assert api.read("inventory", host="build-01")["gaps"] == []


def test_an_upgrade_keeps_every_snapshot_and_every_renewal_and_drops_the_copies(api):
    chance, sent = random.Random(2), {}
    hosts = [Host.objects.create(agent=api.agent, key=key, last_seen=timezone.now()) for key in "xy"]
    for _ in range(30):
        snapshot = chance.choice(hosts).snapshots.create(taken_at=timezone.now(), change={})
        sent[snapshot.pk] = {name: chance.choice("1112") for name in "abcd" if chance.random() < 0.8}
        for name, version in sent[snapshot.pk].items():
            fields = {"name": name, "version": version, "available": True, "renewed": chance.random() < 0.2}
            snapshot.new_items.create(host=snapshot.host, last=snapshot.pk, key=name, **fields)
    renewals = Item.objects.filter(renewed=True).values_list("snapshot", "key")
    before = set(renewals.all())

    import_module("inventory.migrations.0012_fill_item_spans").share_items(apps, None)

    assert {pk: {each.name: each.version for each in inventory_of(pk).values()} for pk in sent} == sent
    assert Item.objects.of(sent).count() == sum(map(len, sent.values())) > Item.objects.count()
    assert set(renewals.all()) == before
