import pytest
from playwright.sync_api import expect

from tests.cast import PASSWORD

pytestmark = pytest.mark.slow

KEPT = "Object.values(localStorage).join()"


@pytest.fixture
def typed(page, server):
    server.call("/v1/self-model/outcome", {"domain": "database", "success": True}, key=server.key())
    page.goto("/record/")
    page.get_by_label("Domain").fill("deploy")
    page.get_by_label("Failure", exact=True).check()
    page.get_by_label("What went wrong").fill("no plan")


def lapse(page):
    page.context.clear_cookies(name="selfmodel_session")


def sign_in(page):
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def record(page):
    page.get_by_role("button", name="Record").click()


def test_a_draft_outlives_a_reload_and_a_lapsed_sign_in_and_goes_once_saved(page, typed):
    page.get_by_text("Host, model, time and more").click()
    page.get_by_label("Note").fill("two\nlines")
    page.reload()
    expect(page.get_by_label("Note")).to_be_visible()
    lapse(page)
    record(page)
    sign_in(page)
    expect(page.get_by_text("A draft, kept in this browser")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("two\nlines")
    expect(page.get_by_label("Failure", exact=True)).to_be_checked()

    record(page)
    expect(page.get_by_role("status")).to_contain_text("deploy is now at 53%")
    expect(page.get_by_label("What went wrong")).to_have_value("")
    assert page.evaluate(KEPT) == ""


def test_a_plain_form_comes_back_after_a_lapsed_sign_in(page, typed):
    page.goto("/domains/1/rename/")
    page.get_by_label("New name").fill("storage")
    page.get_by_label("Why").fill("it is wider")
    lapse(page)
    page.keyboard.press("Enter")
    sign_in(page)
    expect(page.get_by_label("New name")).to_have_value("storage")
    page.get_by_label("Why").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Renamed")
    page.wait_for_load_state()
    assert "it is wider" not in page.evaluate(KEPT)
    assert "no plan" in page.evaluate(KEPT)


def test_a_refused_draft_is_kept_and_its_error_shows_though_its_field_is_not_in_use(page, typed):
    page.get_by_label("What went wrong").fill("x" * 2001)
    page.get_by_label("Success", exact=True).check()
    record(page)
    expect(page.get_by_text("at most 2000 characters")).to_be_visible()
    page.reload()
    expect(page.get_by_label("What went wrong")).to_have_value("x" * 2001)


def test_saving_a_form_keeps_the_draft_of_a_field_that_it_did_not_show(page, typed):
    page.get_by_text("Host, model, time and more").click()
    page.get_by_label("Note").fill("for later")
    page.get_by_label("Note").evaluate("field => field.remove()")  # As a filter takes a row out of a list.
    record(page)
    expect(page.get_by_role("status")).to_contain_text("Recorded")
    assert [word in page.evaluate(KEPT) for word in ("no plan", "for later")] == [False, True]


def test_a_draft_outlives_a_failed_request(page, typed, complaints):
    page.route("**/record/", lambda route: route.fulfill(status=503), times=1)
    record(page)
    expect(page.locator("#trouble")).to_contain_text("503")
    complaints.clear()
    page.reload()
    expect(page.get_by_label("What went wrong")).to_have_value("no plan")


def test_clear_cancel_and_signing_out_each_drop_a_draft(page, typed):
    page.reload()
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_label("Domain")).to_have_value("")
    assert page.evaluate(KEPT) == ""

    page.goto("/domains/1/rename/")
    page.get_by_label("Why").fill("second thoughts")
    page.get_by_role("link", name="Cancel").click()
    page.wait_for_url("/domains/1/")
    assert page.evaluate(KEPT) == ""

    page.goto("/record/")
    page.get_by_label("Domain").fill("deploy")
    page.locator(".top summary").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("/accounts/login/")
    assert page.evaluate(KEPT) == ""


def test_passwords_and_a_channels_url_are_never_kept(page):
    page.goto("/settings/people/new/")
    page.get_by_label("Password", exact=True).fill("hush-1")
    page.get_by_label("Username").fill("robin")
    page.goto("/settings/channels/new/")
    page.get_by_label("URL").fill("https://hooks.example/hush-2")
    page.get_by_label("Name").fill("on call")
    kept = page.evaluate(KEPT)
    assert [word in kept for word in ("robin", "on call", "hush")] == [True, True, False]


def test_the_audits_rows_and_summary_outlive_a_lapsed_sign_in(page, server):
    failures = [{"domain": name, "success": False} for name in ("deploy", "billing")] * 12
    server.call("/v1/self-model/outcomes", {"outcomes": failures}, key=server.key())
    page.goto("/audit/")
    page.get_by_label("Owner of deploy").fill("platform")
    page.get_by_label("What did you decide?").fill("Slow down.")
    lapse(page)
    page.get_by_role("button", name="Finish the review").click()
    sign_in(page)
    expect(page.get_by_label("Owner of deploy")).to_have_value("platform")

    page.get_by_role("button", name="Finish the review").click()
    page.wait_for_url("/audit/1/*")
    for typed in ("Made platform the owner", "Slow down."):
        expect(page.locator("main")).to_contain_text(typed)
    assert page.evaluate(KEPT) == ""


def test_the_audits_summary_stays_a_draft_when_only_the_rows_are_saved(page, server):
    server.call("/v1/self-model/outcome", {"domain": "deploy", "success": False}, key=server.key())
    page.goto("/audit/")
    page.get_by_label("What did you decide?").fill("Slow down.")
    page.get_by_label("Owner of deploy").fill("platform")
    page.keyboard.press("Enter")
    expect(page.locator("#decisions")).to_contain_text("Made platform the owner")
    page.wait_for_load_state()
    expect(page.get_by_text("A draft, kept in this browser")).to_have_count(0)
    lapse(page)
    page.get_by_role("button", name="Finish the review").click()
    sign_in(page)
    expect(page.get_by_label("What did you decide?")).to_have_value("Slow down.")
