from datetime import UTC, datetime

import pytest
from django.core.exceptions import ValidationError

from selfmodel_common.forms import MomentField


@pytest.mark.parametrize(
    ("text", "hour"),
    [("2026-05-12", 0), ("2026-05-12 09:00", 9), ("2026-05-12T09:00", 9), ("2026-05-13T05:00+20:00", 9)],
)
def test_a_time_and_an_offset_are_optional(text, hour):
    assert MomentField().clean(text).isoformat() == datetime(2026, 5, 12, hour, tzinfo=UTC).isoformat()


@pytest.mark.parametrize("text", ["01/02/2026", "soon", "0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59"])
def test_what_cannot_be_read_for_sure_is_refused(text):
    with pytest.raises(ValidationError):
        MomentField().clean(text)


@pytest.mark.parametrize(("since", "status"), [("1900-01-01T00:00+23:59", 400), ("2000-01-01T00:00+23:59", 200)])
def test_no_offset_is_too_large_for_the_database(viewer, api, since, status):
    api.record()
    address = api.domain().get_absolute_url()
    export = viewer.get(f"{address}samples.csv", {"since": since})
    assert (export.status_code, b"database" in export.getvalue()) == (status, status == 200)
    assert ("Enter a year from 1900" in viewer.get(address, {"since": since}).text) == (status == 400)
