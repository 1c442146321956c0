import io
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db.models import BinaryField
from django.utils import timezone

from inventory.agents.registry import find_agent
from inventory.capabilities import capability_key
from inventory.models import AdminAction
from reliability.domains.changes import Signature
from reliability.imports.importing import start_import
from reliability.imports.options import ImportOptions
from reliability.lessons.shapes import shape_key
from reliability.lessons.sightings import wording_key
from reliability.models import Channel, Correction, Domain, DomainName, Import, ImportPiece, Sample, Wording
from reliability.recording.verifying import disagreements
from reliability.trials.lifecycle import start_trial
from selfmodel_common.names import key_of
from selfmodel_site.erasing import rewriting, running
from selfmodel_site.erasing.names import OWN_KEYS
from selfmodel_site.erasing.places import APPS
from selfmodel_site.erasing.running import erase_text, preview_erasing
from selfmodel_site.erasing.spellings import Unwanted
from tests import full_site
from tests.cast import Api, catch_up
from tests.reliability.audit.test_meeting import Screen
from tests.selfmodel_site.erasing.cast import SECRET, TRACES, columns_holding, erase, plant, upload, workbook_of

pytestmark = pytest.mark.django_db

PLANTED_IN = """agent host snapshot item survey gap gapreport adminaction apikey formeragentname accessattempt sample
    lesson domain run logentry review trial alert storedassessment channel delivery import importpiece tracedresult"""


def scores():
    domains = Domain.objects.order_by("id").values_list("id", *Domain.TOTAL_FIELDS)
    return list(domains), list(Sample.objects.order_by("id").values_list("domain", "lesson", "score_after"))


def assert_in_working_order(admin, addresses):
    assert [line for domain in Domain.objects.all() for line in disagreements(domain)] == []
    assert {admin.get(address).status_code for address in addresses.values()} <= {200, 302, 403, 404, 405}
    for domain in Domain.objects.all():
        Api(domain.agent.name).record(domain.name)
    catch_up()


def test_a_secret_goes_from_every_table_with_the_keys_made_from_it(admin):
    addresses, before = plant(), scores()
    tables = {column.split(".")[0].split("_")[-1] for column in columns_holding(*TRACES)}
    assert tables >= set(PLANTED_IN.split())
    names = [SECRET, *(f"{SECRET} {end}" for end in ("agent", "peer", "host", "domain", "old", "0"))]
    keys = [*map(key_of, names), capability_key(SECRET), capability_key(f"tool:{SECRET}")]
    keys += [wording_key(True, f"use {SECRET}"), wording_key(False, f"{'long ' * 22}{SECRET}")]
    keys += [wording_key(True, SECRET), str(shape_key(SECRET))]
    assert all(columns_holding(key.encode()) for key in keys)

    summary = erase(SECRET, why=f"{SECRET} leaked")

    sign_in = {"auth_user.username", "selfmodel_site_identity.issuer", "selfmodel_site_identity.subject"}
    assert columns_holding(*TRACES, *(key.encode() for key in keys)) == sign_in
    assert not ImportPiece.objects.exists()
    assert scores() == before
    assert "Dropped 4 waiting uploads. A person signs in with a name that holds the text." in summary
    assert AdminAction.objects.values_list("action", "why")[0] == (summary, "[erased] leaked")
    assert_in_working_order(admin, addresses)
    assert Domain.objects.count() == len(before[0])


def test_erasing_a_common_word_breaks_nothing(admin):
    addresses = full_site.fill()
    for text in (
        "summary",
        "domain",
        "success",
        "sessions",
        "2026-05",
        "prompt",
        "111111",
        "skill:text",
        "2026",
        "row",
    ):
        erase(text)
    assert_in_working_order(admin, addresses)


def test_every_key_and_every_binary_column_is_seen_to():
    fields = [field for app in APPS for model in apps.get_app_config(app).get_models() for field in model._meta.fields]
    keyed = {field.model for field in fields if field.name == "key" and field.max_length}
    assert keyed == {*OWN_KEYS, DomainName, Wording}
    assert {field.model for field in fields if isinstance(field, BinaryField)} == {ImportPiece, Correction}


def test_a_preview_counts_and_hides_the_text_and_changes_nothing(api):
    api.record_all([{"domain": "db", "success": False, "failurePattern": "login with hunter2 failed"}] * 3)
    preview = preview_erasing(Unwanted("HUNTER2"))
    excerpts = ["login with [erased] failed"]
    assert preview.places == [("samples", 3, excerpts), ("lessons", 1, excerpts)]
    assert "hunter2" in api.prompt()
    assert not AdminAction.objects.exists()


def test_names_that_become_equal_stay_apart(api):
    for secret in ("hunter2", "hunter3"):
        api.survey(secret, binaries=["hunter2", "hunter3"])
        api.record(secret, host=secret, id=secret, run=secret, missing=secret)
        api.record("both", failurePattern=f"{secret} failed", host="one", missing=secret)
        Api(secret)
    before = scores()
    erase("hunter2"), erase("hunter3")

    assert (columns_holding(b"hunter"), scores()) == (set(), before)
    for mark in ("[erased]", "[erased 2]"):
        assert api.record(mark, host=mark, id=mark)["duplicate"]
        api.record("both", failurePattern=f"{mark} failed", host="one", missing=mark)
        assert find_agent(mark).name == mark
    assert [lesson.count for lesson in api.domain("both").lessons.all()] == [2, 2]
    assert [gap.count for gap in api.agent.hosts.get(name="one").gaps.all()] == [2, 2]


def test_a_secret_that_is_sent_again_can_be_erased_again(api):
    for _ in range(2):
        api.record(failurePattern="hunter2 failed")
        assert "hunter2" in api.prompt()
        erase()
        assert not columns_holding(b"hunter2")


@pytest.mark.parametrize(("times", "is_done"), [(1, True), (99, False)])
def test_what_arrives_meanwhile_is_erased_or_owned_up_to(api, monkeypatch, times, is_done):
    erase_from, left = rewriting.Rewriter.erase_from, iter(range(times))

    def and_send_again(rewriter, place):
        yield from erase_from(rewriter, place)
        if place.model is Sample and next(left, None) is not None:
            api.send("inventory/gaps", host="one", what="hunter2", why="none")
            api.record(note="hunter2")

    api.record(note="hunter2")
    monkeypatch.setattr(rewriting.Rewriter, "erase_from", and_send_again)
    ending = erase_text(unwanted=Unwanted("hunter2"), by="admin")
    assert (ending.is_done, "still being sent" in ending.summary) == (is_done, not is_done)
    assert bool(columns_holding(b"hunter2")) != is_done


def test_a_failure_is_logged_without_the_text(api, monkeypatch, caplog):
    def fail(row, changes):
        raise ValueError(row.note)

    api.record(note="hunter2")
    monkeypatch.setattr(rewriting, "_store", fail)
    assert not erase_text(unwanted=Unwanted("hunter2"), by="admin").is_done
    assert AdminAction.objects.get().action.startswith("Did not finish")
    assert "ValueError" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(("session", "goes_on"), [("hunter2", False), ("other", True)])
def test_a_trial_stops_if_its_sessions_change(api, session, goes_on):
    api.record(failurePattern="hunter2 failed")
    trial = start_trial(domain=api.domain(), lessons=api.domain().lessons.all(), signature=Signature("reviewer", ""))
    api.record(sessionId=session, note="hunter2")
    erase()
    trial.refresh_from_db()
    assert (trial.is_running, trial.texts) == (goes_on, ["[erased] failed"])


def test_only_an_upload_that_may_hold_the_text_is_dropped():
    harmless = upload(b"domain,success\ndb,1")
    upload(b"domain,success,note\n" + b"db,1,\n" * 20 + b"db,1,HUNTER2")
    upload(workbook_of([["domain", "success"], ["db", 1]]))
    assert "will be dropped: “f”, “f”." in preview_erasing(Unwanted("hunter2")).remarks[0]
    erase()
    assert list(Import.objects.all()) == [harmless]


def test_an_import_under_way_ends_first(api):
    file = io.BytesIO(b"domain,success,note\ndb,1,hunter2")
    start_import(agent="atlas", file=file, file_name="f", reporter="test", options=ImportOptions(), confirmed=True)
    erase()
    assert (Sample.objects.get().note, columns_holding(b"hunter2")) == ("[erased]", set())


def test_what_would_stop_working_is_left_and_named():
    Channel.objects.create(url="http://127.0.0.1/hunter2")
    User.objects.create(username="hunter2")
    assert len(preview_erasing(Unwanted("hunter2")).remarks) == 2
    assert "Remove the channel" in erase()
    assert columns_holding(b"hunter2") == {"reliability_channel.url", "auth_user.username"}


def test_the_command_reads_standard_input(api, monkeypatch, capsys):
    def run(text, *flags):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        call_command("erase_text", *flags)
        return capsys.readouterr().out

    api.record(note="it is hunter2")
    assert run("hunter2\n", "--dry-run").startswith("Samples: 1\n    it is [erased]\n")
    assert run("hunter2\n") == "Erased a text from 1 row (samples 1).\n"
    with pytest.raises(CommandError, match="2 to 10,000 characters"):
        run("")


def test_the_preview_page_shows_no_text_and_stores_none(admin, api):
    api.record(note="<b>hunter2</b>")
    response = admin.post("/settings/erase/", {"text": "hunter2", "csrfmiddlewaretoken": "x"})
    assert "&lt;b&gt;[erased]" in response.text
    assert "hunter2" not in response.text
    assert "no-store" in response["Cache-Control"]
    assert columns_holding(b"hunter2") == {"reliability_sample.note"}


def test_nothing_is_erased_without_its_preview(admin):
    assert "nothing was erased" in admin.post("/settings/erase/", {"previewed": "hunter2"}).text
    assert "Selfmodel itself stores" in admin.post("/settings/erase/", {"text": "capability"}).text
    assert not AdminAction.objects.exists()


def test_the_log_is_paged_and_tells_a_silent_erasing_from_a_live_one(admin):
    AdminAction.objects.create(action=running.UNDER_WAY, erasing="begun", at=timezone.now() - timedelta(minutes=2))
    AdminAction.objects.bulk_create(AdminAction(action="Renamed") for _ in range(49))
    AdminAction.objects.create(action=running.UNDER_WAY, erasing="begun")
    first, second = (admin.get("/settings/log/", {"page": page}).text for page in (1, 2))
    assert ("Under way" in first, "every 1s" in first, "Unfinished" in first) == (True, True, False)
    assert ("Under way" in second, "every 1s" in second, "Unfinished" in second) == (False, False, True)


def test_every_page_tells_admins_of_an_erasing_that_has_not_finished(admin, reviewer):
    def is_told(person):
        return "An erasing has not finished" in person.get("/alerts/").text

    for state in ("begun", "failed"):
        AdminAction.objects.create(erasing=state)
        AdminAction.objects.create(action="Renamed")
        assert (is_told(admin), is_told(reviewer)) == (True, False)
        erase()
        assert not is_told(admin)


def test_an_audit_that_was_saved_or_left_open_does_not_bring_the_text_back(api, reviewer):
    api.record_all([{"domain": "db", "success": False, "failurePattern": "Ingrid was rude"}] * 3)
    Screen(reviewer).send(save="", summary="Ingrid will fix it")
    left_open = Screen(reviewer)
    assert ("saved summaries of audits", 1, []) in preview_erasing(Unwanted("Ingrid")).places
    erase("Ingrid")

    assert "This page was out of date" in left_open.send(summary="").text
    screen = Screen(reviewer)
    assert screen.finish(summary=screen.page.context["form"]["summary"].value()).summary == "[erased] will fix it"
    assert not columns_holding(b"ingrid")


def test_a_short_text_drops_only_the_uploads_that_hold_it_as_a_word():
    harmless = upload(b"domain,success\nlint,1")
    upload("domain,success\n王小明,1".encode()), upload(b"domain,success\nLi,1")
    erase("王小明"), erase("Li")
    assert list(Import.objects.all()) == [harmless]


def test_the_page_finds_a_secret_that_was_stored_before_masking(api, admin):
    address = "postgres://app:hunter2@db/prod"
    api.record()
    Sample.objects.update(note=f"could not reach {address}")

    assert admin.post("/settings/erase/", {"text": address}).context["preview"].rows == 1


def test_another_secret_in_the_reason_is_masked():
    erase(why="hunter2 leaked, as did postgres://app:sw0rdfish@db/prod")
    assert AdminAction.objects.get().why == "[erased] leaked, as did postgres://app:[masked]@db/prod"


def test_a_password_alone_goes_from_an_address_that_was_stored_before_masking(api):
    api.record(failurePattern="postgres://app:hunter2@db/prod")
    assert not columns_holding(b"hunter2")
    Sample.objects.update(note="postgres://app:hunter2@db/prod")
    erase()
    assert Sample.objects.get().note == "postgres://app:[erased]@db/prod"
