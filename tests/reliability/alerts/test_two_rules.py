"""On random histories, every open alert is covered by a message that stands, and every opening gets its end."""

import io
import json
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from reliability.alerts import jobs, runs
from reliability.alerts.lifecycle import snooze
from reliability.alerts.notifications import announce_alerts
from reliability.corrections.domains import set_archived
from reliability.imports.importing import import_outcomes, undo_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Alert, Delivery, Domain, Import, Run
from tests.api_cast import SIGNATURE
from tests.faults.test_jobs_cut_off import killed_before
from tests.reliability.alerts.cast import delete_domain
from tests.stepping import merge_domains, set_voided

NAMES = ("database", "reports", "deploy")


class History:
    """Things that agents and people do, and what a channel has heard of them."""

    def __init__(self, api, seed):
        self.api, self.random, self.ahead, self.builds = api, random.Random(seed), timedelta(0), 0
        self.standing = {}  # The key of each alert, by id, whose opening was heard and whose end was not.

    def some(self, rows):
        """A list of one row, or of none."""
        rows = list(rows.order_by("id"))
        return self.random.sample(rows, min(1, len(rows)))

    def fail(self):
        self.api.record_all([{"domain": self.random.choice(NAMES), "success": False}] * 12)

    def break_a_host(self):
        domain = self.random.choice(NAMES)
        self.api.record_all({"domain": domain, "host": host, "success": host != "b"} for host in "abcd" * 12)

    def mend(self):
        for domain in self.some(Domain.objects.all()):
            self.api.record_all({"domain": domain.name, "host": host, "success": True} for host in "abcd" * 15)

    def import_a_run(self):
        failures = self.random.choice([0, 10]) if self.builds else 0
        self.builds += 1
        rows = "".join(f"suite,t{n},{n >= failures},build {self.builds}\n" for n in range(30))
        file = io.BytesIO(f"domain,task,success,run\n{rows}".encode())
        import_outcomes(agent="atlas", file=file, reporter="test", options=ImportOptions())

    def accept_a_run(self):
        for run in self.some(Run.objects.exclude(alert_on=None)):
            runs.accept_run(run=run, by="reviewer")

    def undo_the_imports(self):
        for job in Import.objects.filter(state=Import.State.DONE).order_by("id"):
            undo_import(job=job, by="reviewer")
            while work_on_imports():
                pass

    def snooze(self):
        for alert in self.some(Alert.objects.open()):
            snooze(alert=alert, days=0 if alert.is_snoozed else 1, by="reviewer")

    def let_a_day_pass(self):
        self.ahead += timedelta(days=1)

    def void(self):
        for domain in self.some(Domain.objects.all()):
            failures, voided = domain.samples.filter(success=False), self.random.random() < 0.7
            set_voided(domain=domain, samples=failures, voided=voided, signature=SIGNATURE)

    def merge(self):
        for source in self.some(Domain.objects.all()):
            for target in self.some(Domain.objects.exclude(pk=source.pk)):
                merge_domains(source=source, target=target, signature=SIGNATURE)

    def archive(self):
        for domain in self.some(Domain.objects.all()):
            set_archived(domain=domain, archived=not domain.is_archived, signature=SIGNATURE)

    def delete(self):
        for domain in self.some(Domain.objects.all()):
            delete_domain(domain)

    def work(self):
        """The background jobs, each once every wait and lease is over."""
        for job in (runs.judge_runs, jobs.watch_domains, announce_alerts):
            self.ahead += timedelta(seconds=61)
            job()

    def kill(self):
        with killed_before(self.random.randrange(12)):
            self.work()

    def listen(self):
        for message in Delivery.objects.order_by("id"):
            data = json.loads(message.data)
            for pk in (each["id"] for each in (data, *data["others"])):
                if message.type == "alert.opened":
                    self.standing[pk] = Alert.objects.filter(pk=pk).values_list("told_key", flat=True).first()
                else:
                    assert pk in self.standing, "An end came with no opening, or came twice"
                    del self.standing[pk]
        Delivery.objects.all().delete()

    def check(self):
        self.work()
        self.listen()
        still_open = {alert.pk: alert for alert in Alert.objects.open()}
        assert self.standing.keys() <= still_open.keys(), "An opening got no end"
        named = {key for pk, key in self.standing.items() if not still_open[pk].is_snoozed} - {"rate"}
        for alert in still_open.values():
            assert alert.is_snoozed or alert.pk in self.standing or alert.key in named, "An alert is untold"


WEIGHTS = {"fail": 2, "break_a_host": 5, "import_a_run": 3, "mend": 3, "snooze": 3, "kill": 2}
WEIGHTS |= dict.fromkeys(
    ["accept_a_run", "undo_the_imports", "let_a_day_pass", "void", "merge", "archive", "delete"], 1
)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(7))
def test_no_opening_and_no_end_is_lost(api, channel, monkeypatch, seed):
    history, now = History(api, seed), timezone.now
    monkeypatch.setattr(timezone, "now", lambda: now() + history.ahead)
    monkeypatch.setattr(jobs, "_TURN", 3600)
    monkeypatch.setattr(runs, "_TURN", 3600)
    opened = set()
    for name in history.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=40):
        getattr(history, name)()
        if history.random.random() < 0.7:
            history.check()
            opened |= history.standing.keys()
    for domain in Domain.objects.all():
        delete_domain(domain)
    history.check()
    assert opened
    assert not history.standing
