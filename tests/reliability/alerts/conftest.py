import json
from datetime import timedelta

import pytest

from reliability.alerts.notifications import announce
from reliability.models import Alert, Channel, Delivery
from tests.cast import catch_up


@pytest.fixture
def channel(db):
    return Channel.objects.create(url="https://hooks.example/selfmodel")


@pytest.fixture
def news(channel, monkeypatch):
    """Do the background work, and return the messages that it has queued since the last call."""
    monkeypatch.setattr("reliability.alerts.runs.QUIET", timedelta(0))

    def news():
        catch_up()
        announce(Alert.objects.exclude(news=""))
        queued = list(Delivery.objects.order_by("id"))
        Delivery.objects.all().delete()
        for each in queued:
            each.data = json.loads(each.data)
        return queued

    return news
