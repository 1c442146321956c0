import json

import pytest

from reliability.alerts.notifications import announce
from reliability.models import Alert, Channel, Delivery
from tests.cast import catch_up


@pytest.fixture
def channel(db):
    return Channel.objects.create(url="https://hooks.example/selfmodel")


@pytest.fixture
def news(channel):
    """Do the background work, and return the messages that it has queued since the last call."""

    def news():
        catch_up()
        announce(Alert.objects.awake().exclude(news=""))
        queued = list(Delivery.objects.order_by("id"))
        Delivery.objects.all().delete()
        for each in queued:
            each.data = json.loads(each.data)
        return queued

    return news
