"""A site that holds one of everything, and the address of each of its routes."""

import io
import json
from datetime import timedelta
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.urls import URLPattern, get_resolver, reverse
from django.utils import timezone

from inventory.models import AdminAction
from reliability.corrections.domains import follow_up
from reliability.corrections.lessons import set_retired
from reliability.domains.changes import Signature
from reliability.imports.importing import import_outcomes, start_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Channel, Correction, Import
from reliability.trials.lifecycle import start_project_trial, start_trial, stop_trial
from selfmodel_site.accounts.keys import issue_key
from selfmodel_site.models import Identity
from selfmodel_site.server.chosen_agent import FOLLOWING_PAGES
from tests import otlp
from tests.cast import Api, at, catch_up, finish_review
from tests.live import wait_until
from tests.stepping import set_voided

MARKUP = '=<img src=x onerror="alert(1)"><a href=//x>[x](x)\n# |'


def routes():
    """Each named page, with the names of its arguments."""

    def walk(patterns):
        for each in patterns:
            if isinstance(each, URLPattern):
                if each.name != "prometheus":
                    yield each.name, set(each.pattern.regex.groupindex)
            elif each.namespace != "api":
                yield from walk(each.url_patterns)

    return dict(walk(get_resolver().url_patterns))


def fill(text="text"):
    """Every stored field starts with `text`. Returns the address of each route, and of a project's trial."""
    api, peer = Api(f"{text} agent"), Api(f"{text} peer")
    issue_key(agent=api.agent, name=text)
    host, name = f"{text} host", f"{text} domain"
    item = dict.fromkeys(["name", "version", "path", "description", "produces", "detail"], text)
    fields = dict.fromkeys(["model", "sessionId", "note", "strategy", "task"], text) | {"host": host, "domain": name}
    fields |= {"labels": {"prompt": text}, "url": "https://traces.example/1"}
    for each in (host, f"{text} other"):
        api.survey(each, sessionId=text, skills=[item], tools=[item], nodes=[item], binaries=[item])
    api.record_all({**fields, "success": True, "id": f"{text}{n}"} for n in range(30))
    api.record(**fields, success=True, id=f"{text}28", amend=True, failurePattern=text)
    api.survey(host, sessionId=text, skills=[{**item, "available": False}], binaries=[])
    api.record_all({**fields, "success": False, "failurePattern": f"{text} {n % 3}", "missing": text} for n in range(9))
    project_trial = _project_trial(api, text)
    api.send("inventory/gaps", host=host, what=f"{text} what", why=text)
    peer.record(name, occurredAt=(timezone.now() - timedelta(days=20)).isoformat())
    rivals = [{"domain": f"{text} {n % 2}", "success": n != 50, "model": f"{text} {n // 40}"} for n in range(80)]
    peer.record_all(each | {"cost": 0.02, "seconds": 3} for each in rivals)

    domain, signature = api.domain(name), Signature(text, text)
    last_success = domain.samples.filter(pk=domain.samples.filter(success=True).latest("id").pk)
    set_voided(domain=domain, samples=last_success, voided=True, signature=signature)
    *lessons, retired = domain.lessons.filter(success=False).order_by("id")
    set_retired(lesson=retired, retired=True, signature=signature)
    follow_up(domain=domain, owner=text, note=text, by=text)
    trial = start_trial(domain=domain, lessons=lessons[:1], signature=signature)
    stop_trial(trial=trial, signature=signature)
    catch_up()
    review = finish_review(summary=text, by=text)
    person = User.objects.create(username=" ".join(text.split()))
    Identity.objects.create(user=person, issuer=text, subject=text, has_role=True)
    channel = Channel.objects.create(
        service="Webhook", place=text, url="http://127.0.0.1/", agent=peer.agent, error=text
    )

    AdminAction.objects.create(by=text, action=text, why=text)

    preview, done = _imports(api, text, name)
    _telemetry(api, text)
    first_host = api.agent.hosts.earliest("id")
    subjects = {
        first_host: "host difference capabilities-file archive-host delete-host",
        first_host.gaps.earliest("id"): "gap",
        api.agent: "agent rename-agent export-agent telemetry evaluation-rule delete-agent",
        Correction.objects.create(
            kind="void", agent_id=api.agent.pk, title=text, ended_at=timezone.now()
        ): "correction",
        preview: "import-detail",
        done: "undo-import",
        api.agent.runs.latest("id"): "run accept-run",
        domain.samples.exclude(amended_at=None).get(): "amend-sample",
        lessons[0]: "curate",
        api.domain(f"{text} lint").lessons.get(): "mistake",
        trial: "trial stop-trial",
        domain.alerts.get(): "snooze-alert",
        review: "review review-file",
        api.agent.keys.latest("id"): "revoke-key",
        person: "person",
        channel: "test-channel channel-digest remove-channel",
    }
    subject_of = {route: subject for subject, names in subjects.items() for route in names.split()}
    queries = dict.fromkeys(FOLLOWING_PAGES, "?agent=") | {
        "capability": f"?{urlencode({'name': text})}",
        "compare": f"?agent={peer.agent.pk}",
        "archive-domains": f"?domain={domain.pk}",
        "restore-domains": f"?domain={domain.pk}",
        "approve-lessons": f"?lesson={domain.lessons.filter(held=True).earliest('id').pk}",
        "evaluation-rule": f"?{urlencode({'name': text})}",
        "tidy-domains": f"?agent={peer.agent.pk}",
        "delete-domains": f"?agent={peer.agent.pk}&which=single",
        "curate-group": f"?group={lessons[1].shape}&kind=failure",
        "split-lessons": f"?lesson={lessons[0].pk}",
        "merge-lessons": f"?lesson={lessons[0].pk}&lesson={lessons[1].pk}",
    }
    addresses = {}
    for route, arguments in routes().items():
        values = {"pk": subject_of.get(route, domain).pk, "extension": "csv", "action": "reword"}
        addresses[route] = reverse(route, kwargs={each: values[each] for each in arguments}) + queries.get(route, "")
    return addresses | {"project-trial": project_trial.get_absolute_url()}


def _project_trial(api, text):
    mistake = dict.fromkeys(["text", "rule", "failed", "worked"], text) | {"calls": 2}
    made = {"domain": f"{text} lint", "success": True, "mistakes": [mistake], "labels": {"project": text}}
    made |= {"model": text, "tokens": 900}
    api.record_all(made | {"sessionId": f"{text} {n}"} for n in range(3))
    trial = start_project_trial(agent=api.agent, project=text, signature=Signature(text, text))
    api.record_all(made | {"sessionId": f"{text} {n}"} for n in range(3, 23))
    return trial


def _imports(api, text, domain):
    """Two runs, and a file that waits in its preview."""

    def file(passed):
        row = {
            "domain": domain,
            "failurePattern": f"{text} held",
            "held": True,
            "date": at(passed),
            text: text,
            "note": text,
        }
        rows = [row | {"task": f"{text} {n}", "success": n % 4 != passed, "strategy": text} for n in range(8)]
        return {
            "agent": api.agent.name,
            "file": io.BytesIO(json.dumps(rows).encode()),
            "file_name": text,
            "reporter": text,
        }

    for passed in (0, 1):
        import_outcomes(**file(passed), options=ImportOptions(run=f"{text} {passed}"))
    preview = start_import(**file(2), options=ImportOptions())
    wait_until(lambda: work_on_imports() or Import.objects.get(pk=preview.pk).state == "preview")
    return preview, Import.objects.filter(state="done").latest("id")


def _telemetry(api, text):
    otlp.send(
        api,
        otlp.judged_span(1, True, f"{text} traced"),
        otlp.judged_span(2, text),
        otlp.span(3, otlp.AGENT, **otlp.CRASHED),
    )
    otlp.send(api, otlp.evaluation(1, text, name=text), otlp.evaluation(1, name=text, score=0.4))
