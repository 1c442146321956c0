"""The callers that the in-process tests share."""

from datetime import UTC, datetime, timedelta

from inventory.agents.registry import ensure_agent
from inventory.capabilities import SECTIONS
from reliability.alerts.jobs import assess
from reliability.alerts.runs import judge_runs
from reliability.audit.reviews import record_review
from reliability.audit.sections import EVERYTHING, period_of
from reliability.audit.sections import SECTIONS as SECTIONS_OF_THE_AUDIT
from reliability.audit.sheets import draw_sheet
from reliability.diagnosis.assessments import waiting_domains
from reliability.domains.lookup import get_domain
from selfmodel_site.accounts.keys import issue_key
from tests.asgi_client import AsgiClient

PASSWORD = "correct horse battery"
EPOCH = datetime(2026, 5, 1, tzinfo=UTC)


def at(minutes):
    """A fixed time in the past, as the API takes it."""
    return (EPOCH + timedelta(minutes=minutes)).isoformat()


def catch_up():
    """Assess the domains that have changed, and follow their alerts, as the background work would."""
    judge_runs()
    for domain in waiting_domains():
        assess(domain)


def finish_review(*, summary="", by="reviewer"):
    """Record a review of the current period, with every row shown."""
    period, lengths = period_of(None, None), dict.fromkeys(SECTIONS_OF_THE_AUDIT, 1000)
    sheet = draw_sheet(period, EVERYTHING, reader=by, lengths=lengths, with_silent=True, of_the_past=False)
    return record_review(sheet=sheet, summary=summary, by=by)[0]


class Api:
    """An agent with a key. `get` and `post` return the response; the other methods insist on a 200."""

    def __init__(self, name, read_only=False):
        self.agent = ensure_agent(name=name)
        self.key = issue_key(agent=self.agent, read_only=read_only)
        self.client = AsgiClient(headers={"Authorization": f"Bearer {self.key}"})

    def get(self, path, **query):
        return self.client.get(f"/v1/{path}", query)

    def post(self, path, body):
        return self.client.post(f"/v1/{path}", body, content_type="application/json")

    def read(self, path, **query):
        return _accepted(self.get(path, **query))

    def send(self, path, **body):
        return _accepted(self.post(path, body))

    def record(self, domain="database", success=False, **fields):
        return self.send("self-model/outcome", domain=domain, success=success, **fields)

    def record_all(self, outcomes):
        return self.send("self-model/outcomes", outcomes=list(outcomes))

    def survey(self, host="build-01", **fields):
        """An item may be given as its name alone."""
        for name, value in fields.items():
            if name in SECTIONS and value:
                fields[name] = [{"name": item} if isinstance(item, str) else item for item in value]
        return self.send("inventory/snapshots", host=host, **fields)

    def prompt(self, **fields):
        return self.send("context", **fields)["text"]

    def domain(self, name="database"):
        return get_domain(self.agent.pk, name)


class Team(Api):
    """The holder of a team key."""

    def __init__(self):
        self.key = issue_key(agent=None)
        self.client = AsgiClient(headers={"Authorization": f"Bearer {self.key}"})


def _accepted(response):
    assert response.status_code == 200, response.text
    return response.json()
