"""A site with rows in every table, and a way to read them back that shares no code with the backup."""

import io
import json
import random
from datetime import UTC, date, datetime, timedelta

from django.apps import apps
from django.contrib.auth.models import Group, Permission, User

from inventory.agents.callers import Caller
from inventory.agents.erased import Value, remember
from inventory.agents.registry import ensure_agent
from inventory.gaps.reporting import report_gap, resolve_gap
from inventory.models import AdminAction, DailyUse
from inventory.schemas import ReportedGap, SurveyReport
from inventory.surveys.recording import record_survey
from reliability.channels.messages import Message, enqueue
from reliability.domains.changes import Signature
from reliability.domains.stretches import store_next_stretches
from reliability.imports.importing import start_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Alert, Channel, Domain, Import, Repeat, Review
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import Outcome
from reliability.telemetry.jobs import apply_new_rules
from reliability.telemetry.receiving import receive
from reliability.telemetry.rules import set_rule
from reliability.trials.lifecycle import start_trial
from selfmodel_common.names import key_of
from selfmodel_site.accounts.keys import issue_key
from selfmodel_site.accounts.people import Role, issue_setup_token, set_access
from selfmodel_site.models import Identity
from tests import otlp
from tests.cast import catch_up
from tests.stepping import set_voided

PASSWORD = "a long enough password"
CHANNEL_SECRETS = {"url": "http://127.0.0.1/a-token", "signing_secret": "whsec_c2lnbmluZw=="}
AWKWARD = 'tab\tline\n\\N \\. "quoted" %s 失敗 🙂'
_LEFT_EMPTY = {"reliability.Delivery", "selfmodel_site.Submission"}
START = datetime(2025, 3, 30, 0, 59, 59, 999_999, tzinfo=UTC)


def record_history(samples):
    """One domain with lessons of both kinds and a voided sample."""
    agent, chance = ensure_agent(name="atlas"), random.Random(1)
    outcomes = [
        Outcome(
            domain="database",
            success=chance.random() < 0.6,
            failure_pattern="no dry run",
            strategy="rehearse first",
            occurred_at=START + timedelta(microseconds=n),
            host="build-01",
            note=AWKWARD,
            id=f"run-{n}",
            mistakes=[{"text": "not checked", "rule": "errcheck", "calls": 2}] if n < 5 else [],
            tokens=n or None,
            cost=n / 7 or None,
        )
        for n in range(samples)
    ]
    record_outcomes(agent_id=agent.pk, outcomes=outcomes, reporter="test")
    domain = Domain.objects.get()
    set_voided(domain=domain, samples=domain.samples.filter(external_id="run-1"), voided=True, signature=_SIGNED)
    return domain


_SIGNED = Signature("reviewer", "a flaky runner")


def fill(samples=600):
    """Returns a key."""
    domain = record_history(samples)
    agent = domain.agent
    amendment = Outcome(domain="database", success=False, id="run-2", amend=True, note=AWKWARD)
    record_outcomes(agent_id=agent.pk, outcomes=[amendment], reporter="test")
    domain.refresh_from_db()
    store_next_stretches(domain)
    for version in ("1", "2"):
        report = SurveyReport(host="build-01", binaries=[{"name": "git", "version": version}])
        record_survey(agent_id=agent.pk, report=report)
    for what in ("ffmpeg", "jq"):
        absent = ReportedGap(host="build-01", what=what, why="absent")
        gap, _ = report_gap(agent_id=agent.pk, report=absent, reporter="test")
    resolve_gap(gap=gap, by="test")
    Review.objects.create(
        follows=0,
        finished_at=START,
        period_start=START,
        period_end=START,
        sections=[{"score": 0.1 + 0.2, "note": AWKWARD, "owner": None}],
        decisions=[],
    )
    AdminAction.objects.create(at=START, by="admin", action="Erased a text", why=AWKWARD, erasing="done")
    remember(agent.pk, {Value("host", "old"): "[erased]"})
    DailyUse.objects.create(agent=agent, day=START.date(), stored=2**40)
    agent.former_names.create(name="titan", key=key_of("titan"))
    _add_sources(agent)
    _add_channels()
    _add_alert(agent)
    _add_trial(agent.domains.get())
    issue_setup_token()
    _add_people()
    return issue_key(agent=agent)


def _add_sources(agent):
    file = io.BytesIO(b"domain,success\ndatabase,1")
    start_import(agent=agent.name, file=file, file_name=AWKWARD, reporter="test", options=ImportOptions())
    work_on_imports()
    Repeat.objects.create(of=Import.objects.get(), first=1, last=2, amends=False)
    _, export = otlp.export(otlp.judged_span(1, False, "database", run="nightly", voided=True, **{"label.a": AWKWARD}))
    body, caller = otlp.encoded(export, otlp.JSON), Caller(agent.pk, "test", False)
    receive(caller=caller, signal="traces", body=body, content_type=otlp.JSON)
    set_rule(agent=agent, name="tone", pass_mark=0.5, lower_is_better=False, ignored=False, by="reviewer")
    apply_new_rules()


def _add_channels():
    for path in ("/a", "/b"):
        secrets = CHANNEL_SECRETS | {"url": CHANNEL_SECRETS["url"] + path}
        channel = Channel.objects.create(service="Webhook", place=AWKWARD, digest_due_at=START, **secrets)
        enqueue(channel=channel, message=Message("alert.opened", "An unsent message", "", {}))


def _add_alert(agent):
    catch_up()
    Alert.objects.create(
        domain=agent.domains.get(), causes=[], summary=AWKWARD, opened_at=START, news_at=START, heard_until=START
    )


def _add_trial(domain):
    start_trial(domain=domain, lessons=domain.lessons.told()[:1], signature=Signature("reviewer", ""))


def _add_people():
    group = Group.objects.create(name="on call")
    group.permissions.add(Permission.objects.get(codename="review"))
    for role in Role:
        user = User(username=role.value)
        user.set_password(PASSWORD)
        set_access(user=user, role=role)
    user.groups.add(group)
    signed_on = User.objects.create_user("signed-on")
    Identity.objects.create(user=signed_on, issuer="https://id.example.com", subject="248289761001", has_role=True)


def contents():
    """Every row of every table that a backup keeps, as JSON."""
    tables = {
        model._meta.label: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label not in {"sessions", "axes"} and model._meta.label not in _LEFT_EMPTY
    }
    for channel in tables["reliability.Channel"]:
        channel.update(dict.fromkeys(CHANNEL_SECRETS, ""))
    return json.dumps(tables, default=lambda value: value.isoformat() if isinstance(value, date) else value.hex())
