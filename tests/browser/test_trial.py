import pytest
from playwright.sync_api import expect

from tests.live import wait_until
from tests.reliability.lessons.cast import ERRCHECK, turn

pytestmark = pytest.mark.slow

LESSON = "rehearse on a copy first"


def test_a_reviewer_writes_a_lesson_tries_it_and_sees_it_kept(page, server):
    key = server.key()

    def send(path, body):
        return server.call(f"/v1/{path}", body, key=key).json()

    send("self-model/outcome", {"domain": "database", "success": False, "failurePattern": "locked a table"})
    page.goto("/domains/1/lessons/")
    page.get_by_role("link", name="Write a lesson").click()
    page.get_by_label("Lesson", exact=True).fill(LESSON)
    page.get_by_role("button", name="Save").click()
    page.get_by_label(f"Tick {LESSON}").check()
    page.get_by_role("button", name="Try together").click()
    page.get_by_role("button", name="Start the trial").click()
    expect(page.locator("#answer")).to_contain_text("no sessions yet")
    expect(page.locator("#without")).to_contain_text("Not told")

    told = {session: LESSON in send("context", {"sessionId": session})["text"] for session in map(str, range(50))}
    # In one batch. If the trial ended half way, the domain would recover, and an automatic trial would start.
    outcomes = [{"domain": "database", "success": success, "sessionId": session} for session, success in told.items()]
    send("self-model/outcomes", {"outcomes": outcomes})
    wait_until(lambda: send("self-model/trials", None)["items"][0]["state"] != "running")
    page.reload()
    expect(page.locator("#answer")).to_contain_text("This lesson helps.")
    expect(page.locator("#with")).to_contain_text("100%")

    page.get_by_role("link", name="All the lessons").click()
    expect(page.locator(".lesson", has_text=LESSON)).to_contain_text("Kept")
    lesson = page.locator(".lesson", has_text="locked a table")
    lesson.get_by_text("Actions").click()
    lesson.get_by_role("button", name="Try").click()
    page.get_by_role("button", name="Stop the trial").click()
    expect(page.locator("#answer")).to_contain_text("stopped before it could tell")


def test_one_click_tries_a_projects_mistakes_and_another_undoes_what_follows_hurts(page, server):
    key = server.key()

    def send(path, body):
        return server.call(f"/v1/{path}", body, key=key).json()

    def block(session=""):
        return send("context", {"sessionId": session, "project": "shop"})["text"]

    send("self-model/outcomes", {"outcomes": [turn(session, ERRCHECK) for session in "abc"]})
    page.goto("/mistakes/")
    page.get_by_role("button", name="Start a trial").click()
    expect(page.locator("#answer")).to_contain_text("no sessions yet")

    for session in map(str, range(30)):
        send("self-model/outcome", turn(session, *[{"rule": "F401", "text": "is unused"}] * bool(block(session))))
    wait_until(lambda: send("self-model/trials", None)["items"][0]["state"] != "running")
    page.reload()
    expect(page.locator("#answer")).to_contain_text("hurts")
    expect(page.locator("#changes tr", has_text="F401")).to_contain_text("Commoner")
    assert block() == ""
    page.get_by_role("button", name="Tell them again").click()
    expect(page.locator("#answer")).to_contain_text("admin has since had them told again")
    assert "errcheck" in block()
