from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from reliability.channels.errors import for_status


@pytest.mark.parametrize(
    ("service", "status", "tries", "stops"),
    [
        *[(service, 410, 1, True) for service in ("Webhook", "Slack")],
        ("Discord", 404, 1, True),
        *[("Slack", status, 1, False) for status in (400, 403, 404)],
        *[("Slack", status, None, False) for status in (408, 429, 500)],
        *[(service, 404, None, False) for service in ("Webhook", "Mattermost", "ntfy")],
        ("Webhook", 400, 5, False),
    ],
)
def test_what_a_status_means_depends_on_the_service(service, status, tries, stops):
    failure = for_status(status, service, "")
    assert (failure.tries, failure.stops) == (tries, stops)


@pytest.mark.parametrize(
    ("header", "wait"),
    [("30", 30), ("1.5", 1.5), ("1e99", 86400), *[(each, 0) for each in ("", "-1", "nan", "soon", "1 Jan 2001 00:00")]],
)
def test_retry_after_is_read(header, wait):
    assert for_status(429, "Slack", header).wait == wait


def test_retry_after_may_be_a_date():
    header = format_datetime(datetime.now(UTC) + timedelta(hours=2), usegmt=True)
    assert round(for_status(503, "Webhook", header).wait / 3600) == 2
