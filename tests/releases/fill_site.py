"""Fills a site. Releases 1 and 2 run this file, so it uses their module names, and not today's."""

from datetime import UTC, datetime, timedelta

from django.contrib.auth.models import User
from reliability.curation import reword_lesson, set_pinned, set_retired
from reliability.housekeeping import follow_up, rename_domain
from reliability.logbook import Signature
from reliability.reviews import finish_review
from reliability.voiding import set_voided
from selfmodel_site.keys import issue_key

from inventory.agents import ensure_agent
from inventory.gaps import report_gap, resolve_gap
from inventory.schemas import ReportedGap, SurveyReport
from inventory.surveys import record_survey
from reliability.audit import period_of
from reliability.domains import get_domain
from reliability.recording import record_outcomes
from reliability.schemas import Outcome

EPOCH = datetime(2026, 5, 1, 0, 59, 59, 999_999, tzinfo=UTC)
NOTE = 'tab\tline\n\\N \\. "quoted" %s 失敗 🙂'
agent, signature = ensure_agent(name="atlas"), Signature("reviewer", "a good reason")
issue_key(agent=agent, name="reader", read_only=True)
User.objects.create_user("viewer")

for hours, names in ((-1, ["git", "ffmpeg"]), (39, ["git"])):
    report = SurveyReport(host="build-01", session_id="s1", binaries=[{"name": name} for name in names])
    record_survey(agent_id=agent.pk, report=report, at=EPOCH + timedelta(hours=hours, minutes=30))
outcomes = [
    Outcome(
        id=f"run-{n}",
        domain="media",
        success=n < 40 or n % 2 == 1,
        host=("build-01", "build-02")[n % 2],
        failure_pattern=f"no codec {n % 3}",
        strategy="probe first",
        note=NOTE,
        occurred_at=EPOCH + timedelta(hours=n),
    )
    for n in range(80)
]
record_outcomes(agent_id=agent.pk, outcomes=outcomes, reporter="program")

for what in ("send a fax", "jq"):
    gap, _ = report_gap(agent_id=agent.pk, report=ReportedGap(host="build-01", what=what, why="no"), reporter="program")
resolve_gap(gap=gap, by="reviewer")

domain = get_domain(agent.pk, "media")
set_voided(domain=domain, samples=domain.samples.filter(external_id="run-1"), voided=True, signature=signature)
first, second, third = domain.lessons.filter(success=False).order_by("id")
set_pinned(lesson=first, pinned=True, signature=signature)
set_retired(lesson=second, retired=True, signature=signature)
reword_lesson(lesson=third, text="the codec is missing", signature=signature)
rename_domain(domain=domain, name="video", signature=signature)
follow_up(domain=domain, owner="reviewer", note=NOTE, by="reviewer")
finish_review(period=period_of(None, None), summary=NOTE, by="reviewer", previous_id=None)
