import os
import shutil
import subprocess

import pytest
from django.db import OperationalError
from prometheus_client.parser import text_string_to_metric_families

from selfmodel_site import metrics
from tests import full_site as site
from tests.cast import Api, Team

HOSTILE = 'a"} 1\\n\\ # é{x="'


def scraped():
    response = Team().client.get("/metrics")
    assert (response.status_code, response["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")
    return response.text


def values():
    samples = [each for family in text_string_to_metric_families(scraped()) for each in family.samples]
    return {(each.name.removeprefix("selfmodel_"), *each.labels.values()): each.value for each in samples}


def test_it_has_each_agents_figures_and_keeps_names_inert(api):
    api.record(HOSTILE, host="build-01", missing="jq")
    api.record("all voided", voided=True)
    Api("idle")
    assert values() == {
        ("domain_score", "atlas", HOSTILE): 0.533,
        ("domain_weak", "atlas", HOSTILE): 1,
        ("domain_samples", "atlas", HOSTILE): 1,
        ("domain_successes", "atlas", HOSTILE): 0,
        ("domain_last_sample_timestamp_seconds", "atlas", HOSTILE): api.domain(HOSTILE).last_sample_at.timestamp(),
        ("open_alerts", "atlas"): 0,
        ("open_alerts", "idle"): 0,
        ("hosts", "atlas"): 1,
        ("hosts", "idle"): 0,
        ("open_gaps", "atlas"): 1,
        ("open_gaps", "idle"): 0,
    }


def test_only_a_team_key_may_read_it(api, admin, client):
    assert [each.get("/metrics").status_code for each in (client, admin, api.client)] == [401, 401, 403]
    assert Team().client.post("/metrics").status_code == 405


def test_it_is_a_503_while_the_database_is_down(db, monkeypatch):
    def fail():
        raise OperationalError

    monkeypatch.setattr(metrics, "_gauges", fail)
    assert Team().client.get("/metrics").status_code == 503


@pytest.mark.parametrize("text", [None, HOSTILE])
def test_promtool_accepts_it(db, text):
    promtool = shutil.which(os.environ.get("PROMTOOL", "promtool"))
    if promtool is None:
        pytest.skip("promtool is not installed: put it on PATH, or name it in PROMTOOL")
    if text:
        site.fill(text)
    done = subprocess.run([promtool, "check", "metrics"], input=scraped(), capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
