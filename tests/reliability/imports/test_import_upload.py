import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from inventory.models import Agent
from reliability.imports.jobs import work_on_imports
from reliability.models import Import
from tests.api_cast import samples

DATED = "domain,success,occurredAt,shift\ndatabase,no,01/02/2026 12:00,3"


def preview(person, text, **fields):
    file = SimpleUploadedFile("outcomes.csv", text.encode())
    address = person.post("/import/", {"agent": "atlas", "file": file, **fields}).get("Location", "/import/")
    work_on_imports()
    return person.get(address)


def upload(person, text, **fields):
    """Accept the preview as it stands."""
    page = preview(person, text, **fields)
    form, address = page.context["form"], page.request["PATH_INFO"]
    person.post(address, {field.html_name: field.value() or "" for field in form} | {"confirm": ""})
    work_on_imports()
    return person.get(address)


def test_an_upload_says_what_it_did_and_who_did_it(api, reviewer):
    options = {"date_order": "day", "time_zone": "Europe/Berlin"}
    assert "are in Europe/Berlin" in preview(reviewer, DATED, **options).text
    page = upload(reviewer, DATED, **options).text
    assert "Recorded 1 outcome; 0 duplicates skipped. Ignored columns: shift." in page
    assert samples(api)[0].items() >= {"occurredAt": "2026-02-01T11:00:00Z", "reportedBy": "import by reviewer"}.items()


def test_dates_that_read_both_ways_point_at_the_choice(api, reviewer):
    assert preview(reviewer, DATED).context["job"].problem_field == "date_order"
    assert samples(api) == []


def test_a_bad_row_is_named_as_text(api, reviewer):
    assert (
        "Line 3, column success: what does each of these mean? “&lt;b&gt;”"
        in preview(reviewer, "domain,success\na,1\nb,<b>").text
    )
    assert samples(api) == []


def test_an_upload_that_is_spooled_to_disk_reads_the_same(api, reviewer, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    assert "Recorded 1 outcome;" in upload(reviewer, "domain,success\ncafé,1").text


def test_what_the_command_imported_is_not_added_again(reviewer, run_import):
    run_import("domain,success\ndatabase,1")
    assert "Recorded 0 outcomes; 1 duplicate skipped." in upload(reviewer, "domain,success\ndatabase,1").text


@pytest.mark.parametrize(("answer", "stored"), [("add", 4), ("add_new", 3)])
def test_the_page_takes_either_answer_about_an_equal_row(api, reviewer, run_import, answer, stored):
    run_import("domain,success,date\na,1,2026-03-14\nb,1,2026-03-14")
    page = preview(reviewer, "domain,success,date\na,1,2026-03-14\nc,1,2026-03-14")
    assert f'href="#id_{answer}"' in page.text
    assert f'id="id_{answer}"' in page.text
    address = page.request["PATH_INFO"]
    for pressed in (answer, "confirm"):
        form = reviewer.get(address).context["form"]
        reviewer.post(address, {field.html_name: field.value() or "" for field in form} | {pressed: "on"})
        work_on_imports()
    assert len(samples(api)) == stored


def test_only_an_admin_can_name_a_new_agent(reviewer, admin):
    preview(reviewer, "domain,success\ndatabase,1")
    assert not Import.objects.exists()
    upload(admin, "domain,success\ndatabase,1")
    assert Agent.objects.get().samples.count() == 1
