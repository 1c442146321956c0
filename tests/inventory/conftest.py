from datetime import timedelta

import pytest
from django.utils import timezone

from tests.cast import EPOCH


class Clock:
    """It moves a millisecond at each reading, so that no two events share a moment."""

    def __init__(self):
        self.moment = EPOCH + timedelta(days=30, hours=12)

    def now(self):
        self.advance(milliseconds=1)
        return self.moment

    def advance(self, **span):
        self.moment += timedelta(**span)

    def ago(self, **span):
        return (self.moment - timedelta(**span)).isoformat()


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Noon on 31 May 2026."""
    clock = Clock()
    monkeypatch.setattr(timezone, "now", clock.now)
    return clock
