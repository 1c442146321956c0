import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_host_loses_a_binary_and_gets_it_back(page, server):
    key = server.key()

    def survey(*names):
        body = {"host": "build-02", "binaries": [{"name": name} for name in names]}
        assert server.call("/v1/inventory/snapshots", body, key=key).status == 200

    def can_use_ffmpeg():
        return server.call("/v1/check", {"host": "build-02", "needs": ["ffmpeg"]}, key=key).json()["can"]

    survey("git", "ffmpeg")
    assert can_use_ffmpeg()
    survey("git")
    page.get_by_role("link", name="Hosts", exact=True).click()
    page.get_by_role("link", name="build-02").first.click()
    page.locator("#history li a").first.click()
    expect(page.get_by_role("row", name="binary:ffmpeg")).to_contain_text("Removed")

    assert not can_use_ffmpeg()
    page.get_by_role("link", name="Gaps").click()
    expect(page.get_by_role("row", name="binary:ffmpeg")).to_contain_text("build-02")
    page.get_by_role("link", name="Prompt").click()
    page.get_by_label("Host", exact=True).fill("build-02")
    expect(page.locator("#brief-block")).to_contain_text("### Known Capability Gaps\n- binary:ffmpeg: not listed")

    survey("git", "ffmpeg")
    assert can_use_ffmpeg()
    page.reload()
    expect(page.locator("#results")).not_to_contain_text("ffmpeg")
    page.goto("/gaps/1/")
    expect(page.locator(".heading")).to_contain_text("by a survey")
