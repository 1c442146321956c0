"""An erasing that meets a correction or a deletion which is half done."""

import pytest

from inventory.agents.registry import find_agent
from inventory.models import Host
from reliability.corrections import jobs, merging
from reliability.corrections.deleting import start_deleting_agent, start_deleting_host
from reliability.corrections.merging import start_merging
from reliability.corrections.voiding import start_voiding
from reliability.lessons.sightings import wording_key
from reliability.models import Correction, ImportPiece
from reliability.trials.lifecycle import start_trial
from selfmodel_site.erasing.running import erase_text
from selfmodel_site.erasing.spellings import Unwanted
from tests.api_cast import SIGNATURE, outcome
from tests.cast import Api
from tests.selfmodel_site.erasing.cast import columns_holding, upload
from tests.stepping import all_disagreements, fix_steps, merge_lessons, step

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    fix_steps(monkeypatch, 1)


def erase():
    ending = erase_text(unwanted=Unwanted("hunter2"), by="admin")
    assert ending.is_done, ending.summary
    assert not columns_holding(b"hunter2")


def finish_all():
    for job in Correction.objects.under_way():
        assert step(job, 1000)
    assert all_disagreements() == []


def test_the_trial_of_a_busy_domain_stops(api):
    api.record_all([outcome(failurePattern="x")] * 3)
    trial = start_trial(domain=api.domain(), lessons=api.domain().lessons.all(), signature=SIGNATURE)
    start_voiding(domain=api.domain(), samples=api.domain().samples.all(), voided=True, signature=SIGNATURE)
    api.record(sessionId="hunter2")
    erase()
    finish_all()
    trial.refresh_from_db()
    assert not trial.is_running


def test_a_wording_is_rekeyed_while_its_samples_are_in_the_other_domain(api, monkeypatch):
    api.record("target")
    for pattern in ("second", "second", "hunter2 failed"):
        api.record("source", failurePattern=pattern)
    source = api.domain("source")
    merged = merge_lessons(domain=source, lessons=list(source.lessons.all()), signature=SIGNATURE)
    with monkeypatch.context() as patch:
        patch.setattr(merging, "_move_lessons", lambda *_: None)  # As if many others were ahead of them.
        start_merging(source=source, target=api.domain("target"), signature=SIGNATURE)
    merged.refresh_from_db()
    assert (merged.domain, source.samples.filter(failure_pattern="hunter2 failed").exists()) == (source, False)
    erase()
    assert not columns_holding(wording_key(False, "hunter2 failed").encode())
    finish_all()


def test_no_name_leads_to_a_host_that_is_being_deleted(api):
    api.record_all([outcome(host="hunter2")] * 3)
    start_deleting_host(host=Host.objects.get(), signature=SIGNATURE)
    erase()
    api.survey("[erased]", binaries=["git"])
    finish_all()
    assert Host.objects.get().snapshot


def test_no_name_leads_to_an_agent_that_is_being_deleted():
    api = Api("hunter2")
    api.record_all([outcome()] * 3)
    start_deleting_agent(agent=api.agent, signature=SIGNATURE)
    erase()
    assert find_agent("[erased]") is None
    finish_all()


def test_the_upload_of_an_agent_that_is_being_deleted_goes_first(api, monkeypatch):
    api.record_all([outcome()] * 3)
    upload(b"domain,success,note\ndb,1,hunter2", "atlas")
    start_deleting_agent(agent=api.agent, signature=SIGNATURE)
    monkeypatch.setattr(jobs, "PAGE_PATIENCE", 1)
    erase()
    assert not ImportPiece.objects.exists()
