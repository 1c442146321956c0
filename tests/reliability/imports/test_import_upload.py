from django.core.files.uploadedfile import SimpleUploadedFile

from inventory.models import Agent
from tests.api_cast import samples

DATED = "domain,success,occurredAt,cost\ndatabase,no,01/02/2026 12:00,3"


def upload(person, text, **fields):
    file = SimpleUploadedFile("outcomes.csv", text.encode())
    return person.post("/import/", {"agent": "atlas", "file": file, **fields}, follow=True)


def test_an_upload_says_what_it_did_and_who_did_it(api, reviewer):
    page = upload(reviewer, DATED, date_order="day", time_zone="Europe/Berlin").text
    assert "Recorded 1 outcome; 0 duplicates skipped. Ignored columns: cost." in page
    assert "read as Europe/Berlin" in page
    assert samples(api)[0].items() >= {"occurredAt": "2026-02-01T11:00:00Z", "reportedBy": "import by reviewer"}.items()


def test_dates_that_read_both_ways_point_at_the_choice(api, reviewer):
    assert list(upload(reviewer, DATED).context["form"].errors) == ["date_order"]
    assert samples(api) == []


def test_a_bad_row_is_named_as_text(api, reviewer):
    assert "Line 3, column success: “&lt;b&gt;”" in upload(reviewer, "domain,success\na,1\nb,<b>").text
    assert samples(api) == []


def test_an_upload_that_is_spooled_to_disk_reads_the_same(api, reviewer, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    assert "Recorded 1 outcome;" in upload(reviewer, "domain,success\ncafé,1").text


def test_what_the_command_imported_is_not_added_again(reviewer, run_import):
    run_import("domain,success\ndatabase,1")
    assert "Recorded 0 outcomes; 1 duplicate skipped." in upload(reviewer, "domain,success\ndatabase,1").text


def test_only_an_admin_can_name_a_new_agent(reviewer, admin):
    upload(reviewer, "domain,success\ndatabase,1")
    assert not Agent.objects.exists()
    upload(admin, "domain,success\ndatabase,1")
    assert Agent.objects.get().samples.count() == 1
