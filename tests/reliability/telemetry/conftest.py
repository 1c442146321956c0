from datetime import timedelta

import pytest
from django.utils import timezone

from reliability.telemetry.jobs import apply_new_rules, decide_overdue, forget_old


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on, and lets the background do what is then due."""

    def later(**length):
        then = timezone.now() + timedelta(**length)
        monkeypatch.setattr(timezone, "now", lambda: then)
        for job in (decide_overdue, apply_new_rules, forget_old):
            job()

    return later
