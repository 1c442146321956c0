import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def confirm(page, why):
    page.get_by_label("Why").fill(why)
    page.locator("form.card button.primary").click()


def test_a_whole_review(page, server):
    server.manage("shell", "-c", "from selfmodel_site.management.demo_data import fill; fill()")
    page.get_by_role("link", name="Audit").click()
    row = page.locator("#new li", has_text="video-encoding")
    expect(row).to_contain_text("on build-02 since it lost ffmpeg")

    row.locator("summary").click()
    row.get_by_role("link", name="See the samples").click()
    page.get_by_role("link", name="Void these…").click()
    confirm(page, "the host was broken")
    expect(page.locator("#score")).to_contain_text("Healthy")
    expect(page.locator("tr.voided td").first).to_have_css("text-decoration-line", "line-through")

    page.get_by_role("link", name="Audit").click()
    expect(row).to_have_count(0)
    page.get_by_role("link", name="database-migration").click()
    page.get_by_role("link", name="Curate lessons").click()
    page.get_by_text("A group of 3 texts").click()
    page.get_by_role("link", name="Reword the group").click()
    page.get_by_label("Wording").fill("locked the orders table")
    confirm(page, "one mistake")
    expect(page.locator(".group")).to_have_count(0)

    page.get_by_role("link", name="Audit").click()
    page.get_by_label("What did you decide?").fill("Rehearse every migration.")
    row = page.locator("#still li", has_text="database-migration")
    row.locator("summary").click()
    row.get_by_label("Owner of").fill("storage team")
    row.get_by_label("Note of").fill("build a rehearsal rig")
    page.get_by_role("button", name="Save owners and notes").click()
    expect(page.locator("#decisions")).to_contain_text("Made storage team the owner")
    expect(row.get_by_label("Note of")).to_have_value("")

    page.get_by_role("button", name="Finish the review").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Markdown").click()
    record = download.value.path().read_text()
    for expected in ("Rehearse every migration.", "storage team", "build a rehearsal rig", "the host was broken"):
        expect(page.locator("main")).to_contain_text(expected)
        assert expected in record
    page.get_by_role("link", name="Audit").first.click()
    expect(page.locator(".heading")).to_contain_text("since the last review")


def test_a_half_typed_outcome_outlives_a_change_of_chart_and_a_sent_one_is_cleared(page, server):
    server.call("/v1/self-model/outcome", {"domain": "database", "success": True}, key=server.key())
    page.goto("/domains/1/?record=1")
    page.locator("#record").get_by_text("Failure", exact=True).click()
    page.get_by_label("What went wrong").fill("no dry run")
    page.get_by_role("link", name="By date").click()
    expect(page.get_by_role("link", name="By date")).to_have_attribute("aria-current", "true")
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#samples")).to_contain_text("no dry run")
    expect(page.get_by_label("What went wrong")).to_have_value("")
