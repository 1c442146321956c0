"""What is sent again after an erasing is already here, and does not bring the text back."""

import io

import pytest

from inventory.gaps.importing import import_gaps
from inventory.models import ErasedValue
from reliability.corrections.domains import rename_domain
from reliability.domains.changes import Signature
from reliability.imports.importing import import_outcomes, start_import
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Domain, Import, Run, Sample
from tests.selfmodel_site.erasing.cast import columns_holding, erase

pytestmark = pytest.mark.django_db

FIELDS = ["id", "domain", "host", "model", "run", "task", "sessionId", "failurePattern", "note"]
CRASHED = """<testsuite name="Acme" tests="3" errors="2">
    <testcase classname="Acme" name="pays Acme"><failure message="Acme is down"/></testcase></testsuite>"""


def send_file(text, name="results.csv", **options):
    file, options = io.BytesIO(text.encode()), ImportOptions(**options)
    return import_outcomes(agent="atlas", file=file, file_name=name, reporter="test", options=options)


def counts():
    return [model.objects.count() for model in (Sample, Domain, Run)]


@pytest.mark.parametrize("field", FIELDS)
def test_a_retry_and_a_second_import_are_duplicates(api, field):
    live = {"id": "live", "domain": "db", "success": False, field: "Acme 1"}
    row = {"domain": "deploy", "success": "0", "failurePattern": "down", field: "Acme 2"}
    file = f"{','.join(row)},label.for\n{','.join(row.values())},Acme\n"
    api.record_all([live]), send_file(file, "Acme.csv")
    before = counts()
    erase("Acme")

    assert api.record(**live)["duplicate"]
    send_file(file, "Acme.csv")
    assert (counts(), columns_holding(b"acme")) == (before, set())


def test_files_of_two_runs_that_share_ids_are_duplicates(api):
    def send_all():
        for run, result in [("Acme 1", 1), ("Acme 2", 1), ("Acme 2", 0)]:
            send_file(f"id,task,success\n1,Acme pays,{result}", run=run, domain="Acme", label=["for=Acme"])
        return counts()

    before = send_all()
    erase("Acme")
    assert (send_all(), columns_holding(b"acme")) == (before, set())


def test_a_run_takes_another_file_after_its_options_were_erased(api):
    send_file("task,success\na,1", run="build", domain="db", time_zone="Europe/Berlin", label=["city=Berlin"])
    erase("Berlin")
    send_file("task,success\na,0", run="build", domain="db")
    assert list(Sample.objects.filter(voided=False).values_list("success", flat=True)) == [False]


def test_a_runs_faults_and_a_files_odd_values_stay_erased(api):
    def send_all():
        send_file(CRASHED, "junit.xml", run="build")
        odd = io.BytesIO(b"domain,success\ndb,Acme")
        job = start_import(
            agent="atlas", file=odd, file_name="f", reporter="a", options=ImportOptions(), confirmed=True
        )
        work_on_imports()
        return Import.objects.get(pk=job.pk).state, counts()

    before = send_all()
    assert columns_holding(b"acme") >= {"reliability_run.faults", "reliability_import.problem"}
    erase("Acme")
    assert columns_holding(b"acme") == set()
    assert (send_all(), columns_holding(b"acme")) == (before, set())


def test_a_gaps_file_and_a_gap_are_duplicates(api):
    def send_all():
        file = io.BytesIO(b"- bill Acme | no key for Acme | 2026-05-01\n")
        result = import_gaps(agent_id=api.agent.pk, host="Acme box", file=file, reporter="a", day_first=None)
        return result.added, api.send("inventory/gaps", id="Acme", host="one", what="Acme", why="no")["duplicate"]

    assert send_all() == (1, False)
    erase("Acme")
    assert (send_all(), columns_holding(b"acme")) == ((0, True), set())


def test_a_retry_is_known_after_a_rename_and_two_erasings(api):
    sent = [{"id": f"Acme {name}", "domain": "Acme Beta", "success": True} for name in ("Beta", "Gamma")]
    api.record_all(sent)
    rename_domain(domain=api.domain("Acme Beta"), name="billing", signature=Signature("a", ""))
    for text in ("Acme", "Beta", "Gamma"):
        erase(text)
    assert [api.record(**each)["duplicate"] for each in sent] == [True, True]
    assert (counts(), columns_holding(b"acme", b"beta", b"gamma")) == ([2, 1, 0], set())


def test_a_new_outcome_is_never_taken_for_an_erased_one(api):
    api.record("Acme", id="Acme")
    erase("Acme")
    later = [{"domain": "Acme", "id": each} for each in ("Beta", "acme")]
    assert [api.record(**each)["duplicate"] for each in later * 2] == [False, False, True, True]
    assert api.record("Acme", id="Acme")["duplicate"]
    assert api.post("self-model/outcome", {"domain": "other", "success": False, "id": "Acme"}).status_code == 409


def test_what_is_remembered_says_nothing_without_the_sites_secret(api, settings):
    api.record(id="Acme")
    erase("Acme")
    settings.SECRET_KEY = "another"
    assert ErasedValue.objects.exists()
    assert not api.record(id="Acme")["duplicate"]
