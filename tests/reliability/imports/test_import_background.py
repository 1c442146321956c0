import io
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.utils import timezone

from inventory.agents.leases import Lease
from inventory.models import Agent, Gap, Host
from reliability.imports import jobs
from reliability.imports.importing import start_import, undo_import
from reliability.imports.jobs import drop_old_previews, work_on_imports
from reliability.imports.options import ImportOptions
from reliability.models import Domain, Import, ImportPiece, Lesson, Run
from reliability.recording.verifying import disagreements
from tests.api_cast import outcome, samples
from tests.cast import Api, at

ROWS = 350
LONG = "id,domain,success,failurePattern,host,missing,run,occurredAt\n" + "".join(
    f"r{n},{'database' if n % 2 else 'new'},{n % 3 > 0},fault {n % 5},runner-{n % 2},{'jq' * (n == 3)},old,{at(n)}\n"
    for n in range(ROWS)
)


def work():
    while work_on_imports():
        pass


def start(content=LONG, agent="atlas"):
    given = {"file_name": "a.csv", "reporter": "test", "options": ImportOptions(), "confirmed": True}
    return start_import(agent=agent, file=io.BytesIO(content.encode()), **given)


def fresh(job):
    job.refresh_from_db()
    return job


@pytest.fixture
def half_stored(api, monkeypatch):
    """An import whose process stopped after its first turn."""
    job, store_some = start(), jobs._store_some

    def stopping(lease, *more):
        if lease.job.progress:
            raise OperationalError
        return store_some(lease, *more)

    with monkeypatch.context() as patch, pytest.raises(OperationalError):  # noqa: PT012
        patch.setattr(jobs, "_store_some", stopping)
        work()
    assert 0 < fresh(job).progress == len(samples(api)) < ROWS
    return job


def lapse():
    Import.objects.update(leased_until=timezone.now())


def test_another_process_carries_on_once_the_lease_has_lapsed_and_later_imports_wait(api, half_stored):
    later, preview = (
        start("id,domain,success,host\nr0,new,0,runner-0"),
        upload_by_api(api, "domain,success\na,1", dryRun=True),
    )
    work()
    assert [fresh(each).state for each in (half_stored, later)] == ["storing", "reading"]
    assert api.read(f"imports/{preview['importId']}")["ok"]
    assert api.read("runs/gate", run="old", minRate=0)["answer"] == "cannot tell"
    lapse()
    work()
    assert [(fresh(each).state, each.recorded) for each in (half_stored, later)] == [("done", ROWS), ("done", 0)]
    assert not ImportPiece.objects.exists()


def test_the_next_command_finishes_it_when_no_server_does(api, half_stored, run_import):
    lapse()
    assert run_import(LONG).startswith(f"Recorded 0 outcomes; {ROWS} duplicates")


def test_a_conflict_that_arises_meanwhile_takes_back_what_was_stored(api, half_stored):
    api.record("elsewhere", id=f"r{ROWS - 1}")
    lapse()
    work()
    assert (fresh(half_stored).state, half_stored.problem[:21]) == ("failed", f"Line {ROWS + 1}, column id: ")
    assert [each.name for each in Domain.objects.all()] == ["elsewhere"]


def test_one_that_is_under_way_can_be_stopped(api, half_stored):
    undo_import(job=half_stored, by="reviewer")
    work()
    assert (fresh(half_stored).state, samples(api)) == ("undone", [])


def test_undoing_puts_everything_back_and_the_file_then_imports_afresh(api):
    api.record_all(outcome(success=n % 2 > 0, failurePattern="fault 1", occurredAt=at(n * 9.5)) for n in range(40))
    before = api.read("self-model"), samples(api)
    job = start()
    work()
    assert Gap.objects.get().count == 1
    for _ in range(2):
        undo_import(job=job, by="reviewer")
        work()
    assert (api.read("self-model"), samples(api)) == before
    assert list(disagreements(api.domain())) == []
    assert [model.objects.count() for model in (Domain, Lesson, Run, Host, Gap, ImportPiece)] == [1, 1, 0, 0, 0, 0]
    again = start()
    work()
    assert fresh(again).recorded == ROWS


def test_a_file_that_keeps_killing_its_reader_is_given_up(api):
    job = start()
    Import.objects.update(readings=3)
    work()
    assert (fresh(job).state, ImportPiece.objects.count()) == ("failed", 0)


def test_a_fault_of_our_own_fails_the_import_and_holds_up_no_other(api, monkeypatch, caplog):
    job = start()
    monkeypatch.setattr(jobs, "_store_some", lambda *given: 1 / 0)
    work()
    assert (fresh(job).state, "ZeroDivisionError" in caplog.text) == ("failed", True)


def upload_by_api(api, content, **query):
    response = api.client.post("/v1/imports", content, "application/octet-stream", query_params=query)
    assert response.status_code == 200, response.text
    return response.json()


def test_a_key_imports_for_its_own_agent_and_sees_no_others_import(api):
    started = upload_by_api(api, "a,b\nx,1", column=["domain=a", "success=b"], label=["p=1", "q=2"], run="r")
    assert not started["ended"]
    work()
    status = api.read(f"imports/{started['importId']}")
    assert (status["ok"], status["text"]) == (True, "Recorded 1 outcome; 0 duplicates skipped.")
    assert samples(api)[0]["labels"] == {"p": "1", "q": "2"}
    assert Api("scout").get(f"imports/{started['importId']}").status_code == 404


class Page:
    def __init__(self, person, content, agent="atlas"):
        file = SimpleUploadedFile("week.csv", content.encode() if isinstance(content, str) else content)
        self.person, self.address = (
            person,
            person.post("/import/", {"agent": agent, "file": file}).url,
        )
        self.load()

    def load(self):
        work()
        self.response = self.person.get(self.address)
        self.text = self.response.text

    def send(self, **changes):
        shown = {field.name: field.value() for field in self.response.context["form"] if field.value() is not None}
        self.address = self.person.post(self.address, shown | changes).get("Location", self.address)
        self.load()


def test_the_page_stores_nothing_until_what_it_shows_is_confirmed(api, admin):
    page = Page(admin, "Art;Wert;Tag\n数据库;0,9;01/02/2026".encode("gbk"), agent="newcomer")
    assert "Which column has the result?" in page.text
    page.send(column_success="Wert", column_domain="Art", column_occurredAt="Tag")
    assert "nothing says which numbers pass" in page.text
    page.send(pass_mark="0.5", date_order="day", encoding="klingon")
    page.send(pass_mark="0.5", date_order="day", encoding="gbk", label="prompt=v12", confirm="")
    assert "Import 1 outcome" in page.text
    page.send(time_zone="Asia/Tokyo", confirm="")
    assert "Check the new preview first" in page.text
    assert not Agent.objects.filter(name="newcomer").exists()
    shown = page.response
    for _ in range(2):
        page.response = shown
        page.send(confirm="")
    [sample] = samples(Api("newcomer"))
    expected = {"domain": "数据库", "success": True, "occurredAt": "2026-01-31T15:00:00Z", "labels": {"prompt": "v12"}}
    assert sample.items() >= expected.items()
    assert "Recorded 1 outcome;" in page.text


def test_a_reviewer_cannot_confirm_an_admins_new_agent(admin, reviewer):
    page = Page(admin, "domain,success\na,1", agent="newcomer")
    page.person = reviewer
    page.send(confirm="")
    assert not Agent.objects.exists()


def test_a_preview_goes_with_its_file_when_discarded_or_a_day_old(api, reviewer):
    first, _, _ = (Page(reviewer, "domain,success\na,1") for _ in range(3))
    reviewer.post(first.address, {"discard": ""})
    Import.objects.filter(pk=Import.objects.earliest("id").pk).update(created_at=timezone.now() - timedelta(days=1))
    drop_old_previews()
    assert (Import.objects.count(), ImportPiece.objects.count()) == (1, 1)


def test_imports_for_an_agent_that_is_still_to_be_made_take_turns_however_its_name_is_cased(db):
    first, second = start(agent="Élan"), start(agent="élan")
    Import.objects.filter(pk=first.pk).update(agent=Api("Élan").agent)  # The first has just made its agent.
    assert Lease.claim(first, Import.objects.all())
    assert not jobs.is_next(second)


def test_a_long_import_gives_way_to_another_agents_and_then_ends(api, monkeypatch):
    long, store_some, short = start(), jobs._store_some, []
    monkeypatch.setattr(jobs, "_SHARE", 0)

    def noting(lease, *more):
        if lease.job.pk != long.pk:
            assert 0 < fresh(long).progress < ROWS
        return store_some(lease, *more)

    def arriving(lease, rows):
        short[:] = short or [start("domain,success\na,1", agent="other")]
        return keep_rows(lease, rows)

    keep_rows = jobs.keep_rows
    monkeypatch.setattr(jobs, "_store_some", noting)
    monkeypatch.setattr(jobs, "keep_rows", arriving)
    work()
    assert [(fresh(each).state, each.recorded) for each in (long, *short)] == [("done", ROWS), ("done", 1)]
    assert list(disagreements(api.domain())) == []


@pytest.mark.parametrize("state", ["reading", "storing"])
def test_a_short_import_does_not_wait_for_another_agents_in_another_process(api, state):
    long, short = start(), start("domain,success\na,1", agent="other")
    assert Lease.claim(long, Import.objects.all())
    Import.objects.filter(pk=long.pk).update(state=state)
    work()
    assert (fresh(short).state, fresh(long).state) == ("done", state)
