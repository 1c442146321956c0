import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

SHEET = "Area;Result;Date;Remark\ncafé;fail;14.03.2026 21:30;no backup\ncafé;pass;15.03.2026 08:00;\n".encode("cp1252")


def test_the_preview_asks_what_results_mean_and_keeps_its_notice(page, server):
    server.key()
    files = [
        {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": f"Area;Result\n{name};ja\n{name};nein\n".encode()}
        for name in ("may", "june")
    ]
    page.goto(f"{server.url}/import/")
    page.get_by_label("File").set_input_files(files)
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("“ja”").select_option("Success", timeout=15_000)
    page.get_by_label("“nein”").select_option("Failure")
    page.get_by_role("button", name="Update the preview").click()
    expect(page.locator(".tiles")).to_contain_text("2 passed", timeout=15_000)

    page.get_by_label("“nein”").select_option("Leave the row out")
    page.get_by_role("button", name="Import 4 outcomes").click()
    button = page.get_by_role("button", name="Import 2 outcomes")
    expect(button).to_be_visible(timeout=15_000)
    expect(page.get_by_text("Nothing is imported yet")).to_be_visible()
    button.click()
    expect(page.locator("#status")).to_contain_text("Recorded 2 outcomes", timeout=15_000)


def test_a_file_is_previewed_imported_undone_and_imported_afresh(page, server):
    key = server.key()

    def stored():
        return [each["failurePattern"] for each in server.call("/v1/self-model/samples", key=key).json()["items"]]

    def preview():
        page.get_by_role("link", name="Connect").first.click()
        page.get_by_role("link", name="Imports and telemetry").click()
        page.get_by_role("link", name="Import a file").click()
        page.get_by_label("File").set_input_files({"name": "week.csv", "mimeType": "text/csv", "buffer": SHEET})
        page.get_by_role("button", name="Preview").click()
        expect(page.locator(".tiles")).to_contain_text("2 new of 2 rows", timeout=15_000)

    preview()
    expect(page.locator(".tiles")).to_contain_text("Read as Windows-1252")
    expect(page.get_by_label("Time", exact=True)).to_have_value("Date")
    page.get_by_label("What went wrong").select_option("Remark")
    page.get_by_label("Time zone").fill("Europe/Berlin")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr").first).to_contain_text("14 Mar 2026, 20:30", timeout=15_000)
    expect(page.locator("tbody tr").first).to_contain_text("no backup")
    assert stored() == []

    page.get_by_role("button", name="Import 2 outcomes").dblclick()
    expect(page.locator("#status")).to_contain_text("Recorded 2 outcomes", timeout=15_000)
    assert stored() == [None, "no backup"]

    page.get_by_role("link", name="Undo…").click()
    page.get_by_role("button", name="Undo the import").click()
    expect(page.locator("#status")).to_contain_text("admin undid it", timeout=15_000)
    assert stored() == []
    preview()
