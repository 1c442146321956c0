import pytest

from reliability.models import Sample
from tests.inventory.cast import HOST


@pytest.fixture
def snapshots(api, clock):
    """Taken six, four and two hours ago."""
    taken = {}
    for name, session in [("first", "a"), ("second", "b"), ("third", "a")]:
        taken[api.survey(sessionId=session, binaries=[name])["snapshotId"]] = name
        clock.advance(hours=2)
    return taken


def tie(api, **fields):
    return Sample.objects.get(pk=api.record(**fields)["sampleId"]).snapshot_id


@pytest.mark.parametrize(
    ("hours_ago", "session", "expected"),
    [
        (0, None, "third"),
        (0, "b", "second"),
        (0, "new", "third"),
        (3, None, "second"),
        (3, "a", "first"),
        (5, "b", "first"),
        (7, None, None),
    ],
)
def test_a_sample_is_tied_to_the_snapshot_in_force_when_it_occurred(
    api, clock, snapshots, hours_ago, session, expected
):
    tied = tie(api, host=HOST, sessionId=session, occurredAt=clock.ago(hours=hours_ago))
    assert (tied and snapshots[tied]) == expected


def test_a_survey_that_changes_nothing_puts_its_snapshot_back_in_force(api, clock, snapshots):
    api.survey(sessionId="b")
    assert snapshots[tie(api, host=HOST)] == "second"
    assert snapshots[tie(api, host=HOST, occurredAt=clock.ago(hours=1))] == "third"


@pytest.mark.parametrize("host", [None, "never surveyed"])
def test_a_sample_from_no_surveyed_host_has_no_snapshot(api, snapshots, host):
    assert tie(api, host=host) is None
