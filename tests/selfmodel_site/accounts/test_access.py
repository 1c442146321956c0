"""Every route, tried as everyone. A route that is missing from the tables fails."""

from collections import defaultdict

import pytest
from django.apps import apps
from django.test import Client

from reliability.models import Import
from selfmodel_site.api import api as ninja_api
from tests import full_site as site
from tests import otlp
from tests.cast import Api, Team
from tests.forms import filled

NOBODY, VIEWER, REVIEWER, ADMIN = range(4)
LEAST_ROLE = {
    NOBODY: "login plotly setup sign-on sign-on-callback",
    VIEWER: """overview domain chart lessons export-agent export-domain prompt audit review review-file hosts host
        difference capability capabilities-file gaps gap password logout runs run sources import-detail telemetry
        compare alerts connect approvals trials trial project-trial correction mistakes mistake""",
    REVIEWER: """record import archive-domains restore-domains void-samples restore-samples rename-domain merge-domain
        amend-sample
        follow-up merge-lessons curate archive-host log-gap upload-gaps approve-lessons undo-import accept-run
        evaluation-rule snooze-alert write-lesson split-lessons regroup-lessons start-trial stop-trial
        start_project_trial curate-group tidy-domains""",
    ADMIN: """settings new-key new-team-key revoke-key new-person person agent
        channels new-channel test-channel channel-digest remove-channel
        rename-agent erase-text admin-log delete-domain delete-domains delete-host delete-agent""",
}
PAGES = {route: role for role, routes in LEAST_ROLE.items() for route in routes.split()}
STATUS_OF_A_GET = {"setup": 403, "logout": 405, "archive-host": 405, "test-channel": 405, "channel-digest": 405}
STATUS_OF_A_GET["snooze-alert"] = STATUS_OF_A_GET["stop-trial"] = STATUS_OF_A_GET["start_project_trial"] = 405
STATUS_OF_A_GET["sign-on"] = STATUS_OF_A_GET["sign-on-callback"] = 404  # It is off here. sign_on/ turns it on.
PLAUSIBLE_FORM = {"why": "x", "newest": 10**9, "result": "failure", "name": "x", "text": "x", "owner": "x"}

OUTCOME = {"domain": "secret-domain", "success": False, "failurePattern": "secret-lesson", "id": "one"}
ON_HOST = {"host": "secret-host"}
READS = {
    "GET self-model": {},
    "GET self-model/domains": {},
    "GET self-model/samples": {},
    "GET self-model/trials": {},
    "GET mistakes": {},
    "GET self-model/diagnosis": {"domain": "secret-domain"},
    "GET alerts": {},
    "GET audit": {},
    "GET compare": {"by": "host"},
    "GET runs": {},
    "GET runs/gate": {"run": "nightly", "minRate": 1},
    "GET imports/{id}": {},
    "GET context.md": ON_HOST,
    "GET inventory": ON_HOST,
    "GET inventory.md": ON_HOST,
    "POST context": ON_HOST,
    "POST check": {**ON_HOST, "needs": ["ffmpeg"]},
}
ACROSS_AGENTS = {"GET alerts", "GET audit"}
WRITES = {
    "POST inventory/gaps/resolve": {**ON_HOST, "what": "secret-gap"},
    "POST inventory/gaps": {**ON_HOST, "what": "secret-gap", "why": "none"},
    "POST inventory/snapshots": {**ON_HOST, "binaries": []},
    "POST self-model/outcome": {**OUTCOME, "success": True},
    "POST self-model/outcomes": {"outcomes": [{**OUTCOME, "id": "two"}]},
    "POST imports": OUTCOME,
    "POST traces": otlp.export(otlp.judged_span(1, True))[1],
    "POST logs": otlp.export(otlp.evaluation(0, "pass"))[1],
    "POST metrics": {},
}


def stored():
    models = [each for app in ("inventory", "reliability") for each in apps.get_app_config(app).get_models()]
    return {(model.__name__, repr(row)) for model in models for row in model.objects.values_list()}


def test_the_tables_hold_every_route():
    paths = ninja_api.get_openapi_schema(path_prefix="/")["paths"]
    operations = {f"{method.upper()} {path[1:]}" for path, methods in paths.items() for method in methods}
    assert operations == {"GET health", *READS, *WRITES}
    assert site.routes().keys() | {"project-trial"} == PAGES.keys()


@pytest.mark.parametrize("role", [VIEWER, REVIEWER, ADMIN])
def test_a_role_opens_its_pages_and_no_others(viewer, reviewer, admin, role):
    person = {VIEWER: viewer, REVIEWER: reviewer, ADMIN: admin}[role]
    found = {route: person.get(address).status_code for route, address in site.fill().items()}
    assert found == {route: STATUS_OF_A_GET.get(route, 200) if role >= PAGES[route] else 403 for route in PAGES}


@pytest.mark.parametrize("with_key", [False, True])
def test_nobody_is_sent_to_sign_in_even_with_a_key(api, with_key):
    client = Client(headers={"Authorization": f"Bearer {api.key}"} if with_key else {})
    for route, address in site.fill().items():
        if PAGES[route] > NOBODY:
            for response in (client.get(address), client.post(address, PLAUSIBLE_FORM)):
                assert response.get("Location", "").startswith("/accounts/login/"), route


def test_a_viewer_changes_nothing_with_a_form_that_works_for_a_reviewer(viewer, reviewer):
    addresses = site.fill()
    del addresses["logout"]
    forms = defaultdict(PLAUSIBLE_FORM.copy, audit=PLAUSIBLE_FORM | filled(reviewer, "/audit/"))
    forms["start_project_trial"] = {"agent": "text agent", "project": ""}
    before = stored()
    statuses = {route: viewer.post(address, forms[route]).status_code for route, address in addresses.items()}
    assert stored() == before
    assert {route for route, status in statuses.items() if status not in {403, 405}} == {"login", "password"}
    changing = "approve-lessons start-trial domain gap void-samples rename-domain audit archive-host curate"
    for route in f"{changing} accept-run undo-import evaluation-rule import-detail start_project_trial".split():
        reviewer.post(addresses[route], forms[route])
        assert before != (before := stored()), route


def test_a_reviewer_cannot_manage_keys_or_people(reviewer):
    addresses = site.fill()
    assert {reviewer.post(addresses[route], {"agent": "x"}).status_code for route in LEAST_ROLE[ADMIN].split()} == {403}


def test_a_form_from_another_site_is_refused(admin):
    admin.handler.enforce_csrf_checks = True
    statuses = {route: admin.post(address, PLAUSIBLE_FORM).status_code for route, address in site.fill().items()}
    assert {route for route, status in statuses.items() if status != 403} == {"login", "setup"}  # These redirect.


def test_there_is_no_django_admin(admin):
    assert admin.get("/admin/").status_code == 404


@pytest.fixture
def secrets(api):
    api.survey(**ON_HOST, binaries=["secret-binary"])
    api.record(**OUTCOME, **ON_HOST, run="nightly")
    api.post("imports", OUTCOME)
    api.send("inventory/gaps", **ON_HOST, what="secret-gap", why="secret-reason")
    return stored()


def call(client, operation, **query):
    method, path = operation.format(id=Import.objects.earliest("id").pk).split()
    sent = (READS | WRITES)[operation]
    if method == "GET":
        return client.get(f"/v1/{path}", sent | query)
    return client.post(f"/v1/{path}", sent, "application/json", query_params=query)


def test_the_api_takes_neither_nobody_nor_a_signed_in_person(secrets, admin):
    assert {call(client, each).status_code for client in (Client(), admin) for each in READS | WRITES} == {401}


def test_a_read_only_key_reads_and_changes_nothing(secrets):
    client = Api("atlas", read_only=True).client
    assert {call(client, each).status_code for each in READS} == {200}
    assert {call(client, each).status_code for each in WRITES} == {403}
    assert stored() == secrets


def test_another_agents_key_sees_and_touches_nothing(secrets):
    client = Api("scout").client
    for operation in READS:
        response = call(client, operation, agent="atlas")
        assert response.status_code == 404 or (response.status_code == 200 and "secret" not in response.text)
    assert [call(client, each).status_code for each in WRITES] == [404, *[200] * 8]
    assert stored() > secrets


def test_a_team_key_reads_what_the_named_agent_would_and_changes_nothing(secrets, api):
    team, own = Team().client, Api("atlas", read_only=True).client
    for operation in READS:
        response = call(team, operation, agent=" ATLAS")
        assert response.status_code == 200, operation
        assert operation == "GET audit" or response.text == call(own, operation).text  # An audit ends now.
    assert {call(team, each, **query).status_code for each in WRITES for query in ({}, {"agent": "atlas"})} == {403}
    assert stored() == secrets


def test_a_team_key_must_name_a_known_agent(secrets):
    team = Team().client
    for operation in READS:
        unnamed, unknown = call(team, operation), call(team, operation, agent="nobody\0")
        assert (unknown.status_code, unknown.json()["message"]) == (404, "No agent is named “nobody”.")
        assert unnamed.status_code == (200 if operation in ACROSS_AGENTS else 400), operation
        assert operation in ACROSS_AGENTS or "agent=NAME" in unnamed.json()["message"]


def test_the_schema_offers_agent_on_each_route_that_a_team_key_can_call():
    paths = ninja_api.get_openapi_schema(path_prefix="/")["paths"]
    assert READS.keys() == {
        f"{method.upper()} {path[1:]}"
        for path, methods in paths.items()
        for method, operation in methods.items()
        if any(each["name"] == "agent" for each in operation["parameters"])
    }
