import re

import pytest
from django.contrib.staticfiles import finders

from selfmodel_site import __version__
from tests.api_cast import outcome
from tests.cast import Api

HOST = {"host": "build-01"}
WRITES = {
    "self-model/outcome": outcome(),
    "self-model/outcomes": {"outcomes": [outcome()]},
    "inventory/snapshots": HOST,
    "inventory/gaps": HOST | {"what": "jq", "why": "broken"},
    "inventory/gaps/resolve": HOST | {"what": "jq"},
    "imports": outcome(),
    "traces": {},
    "logs": {},
    "metrics": {},
}
QUESTIONS = {"context": HOST, "check": HOST | {"needs": ["git"]}}
READS = {
    "health": {},
    "self-model": {},
    "self-model/domains": {},
    "self-model/samples": {"domain": "database"},
    "self-model/diagnosis": {"domain": "database"},
    "self-model/trials": {},
    "mistakes": {},
    "alerts": {},
    "audit": {},
    "compare": {"by": "model"},
    "runs": {},
    "runs/gate": {"run": "nightly"},
    "context.md": HOST,
    "inventory": HOST,
    "inventory.md": HOST,
}

both_prefixes = pytest.mark.parametrize("prefix", ["/v1/", "/api/v1/"])


@both_prefixes
def test_every_route_answers_and_a_read_only_key_may_read_and_ask(api, prefix):
    reader = Api("atlas", read_only=True)
    for caller, routes in [(api, WRITES), (reader, QUESTIONS)]:
        for route, body in routes.items():
            assert caller.client.post(prefix + route, body, content_type="application/json").status_code == 200, route
    for route, query in READS.items():
        assert reader.client.get(prefix + route, query).status_code == 200, route


@both_prefixes
def test_health_needs_no_key(db, client, prefix):
    assert client.get(f"{prefix}health").json() == {"ok": True, "version": __version__}


@both_prefixes
def test_the_schema_describes_every_route_in_camel_case(client, prefix):
    schema = client.get(f"{prefix}openapi.json").json()
    assert set(schema["paths"]) == {f"/v1/{route}" for route in [*WRITES, *QUESTIONS, *READS, "imports/{id}"]}
    fields = [name for each in schema["components"]["schemas"].values() for name in each.get("properties", [])]
    assert "failurePattern" in fields
    assert [name for name in fields if "_" in name] == []


@both_prefixes
def test_the_docs_page_needs_neither_sign_in_nor_the_internet(db, client, prefix):
    page = client.get(f"{prefix}docs")
    assets = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert page.status_code == 200
    assert any(asset.endswith(".js") for asset in assets)
    assert [asset for asset in assets if not finders.find(asset.removeprefix("/static/"))] == []
