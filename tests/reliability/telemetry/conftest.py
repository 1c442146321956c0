from datetime import timedelta

import pytest
from django.utils import timezone

from reliability import telemetry


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on, and lets the background do what is then due."""

    def later(**length):
        then = timezone.now() + timedelta(**length)
        monkeypatch.setattr(timezone, "now", lambda: then)
        for job in (telemetry.decide_overdue, telemetry.apply_new_rules, telemetry.forget_old):
            job()

    return later
