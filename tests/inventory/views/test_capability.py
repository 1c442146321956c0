import html
import re

import pytest

from tests.cast import Api
from tests.inventory.cast import check, report

PAGE = "/hosts/capability/"


def lists(person, address=PAGE, **query):
    context = person.get(address, query).context
    return {name: [cell.host.name for cell in context[name]] for name in ("having", "lacking", "unknown")}


def search(person, q, **query):
    context = person.get("/hosts/", {"q": q, **query}).context
    return [row.label for row in context["row_page"]], [row.label for row in context["near"]]


@pytest.fixture
def every_answer(api):
    """A host for each way of having, lacking and not knowing."""
    for host, version in [("usual", "7"), ("usual too", "7"), ("other", "6"), ("blocked", "7")]:
        api.survey(host, binaries=[{"name": "ffmpeg", "version": version}])
    api.survey("broken", binaries=[{"name": "FFmpeg", "available": False, "detail": "exits 127"}])
    api.survey("missing", binaries=[], lookedFor=["ffmpeg"])
    for host in ("unasked", "told", "echo"):
        api.survey(host, binaries=[], lookedFor=["git"])
    api.record(host="unsurveyed")
    for host in ("blocked", "told"):
        report(api, host=host)
    report(api, host="echo", why="not listed", automatic=True)
    return api


def test_the_page_gives_each_host_the_answer_that_a_check_gives(viewer, every_answer):
    shown = lists(viewer, name="ffmpeg")
    assert shown == {
        "having": ["other", "usual", "usual too"],
        "lacking": ["blocked", "broken", "missing", "told"],
        "unknown": ["echo", "unasked", "unsurveyed"],
    }
    for name, expected in {"having": (True, True), "lacking": (False, True), "unknown": (False, False)}.items():
        answers = [check(every_answer, "ffmpeg", host=host, logGap=False) for host in shown[name]]
        assert {(answer["can"], answer["certain"]) for answer in answers} == {expected}


def test_each_count_in_the_matrix_leads_to_that_many_hosts(viewer, every_answer):
    Api("scout").survey("missing", binaries=[])
    page = viewer.get("/hosts/", {"agent": every_answer.agent.pk}).text
    links = re.findall(r'href="(/hosts/capability/[^"#]+)#(\w+)">(\d+)<', page)
    assert {name: int(count) for _, name, count in links} == {"having": 3, "lacking": 4, "unknown": 3}
    for address, name, count in links:
        assert len(lists(viewer, html.unescape(address))[name]) == int(count)


def test_a_version_leads_to_its_hosts(viewer, every_answer):
    every_answer.survey("bare", binaries=["ffmpeg"])
    assert list(viewer.get(PAGE, {"name": "ffmpeg"}).context["versions"]) == [("7", 2), ("6", 1), ("", 1)]
    assert lists(viewer, name="ffmpeg", version="7")["having"] == ["usual", "usual too"]
    assert lists(viewer, name="ffmpeg", version="")["having"] == ["bare"]


def test_twelve_of_two_hundred_hosts_are_one_list(viewer, api):
    lacking = [f"host-{n:03}" for n in range(0, 200, 17)]
    for host in (f"host-{n:03}" for n in range(200)):
        api.survey(host, binaries=["git"] if host in lacking else ["git", "ffmpeg"])
    assert len(lacking) == 12
    assert lists(viewer, name="ffmpeg")["lacking"] == lacking


def test_a_whole_name_does_not_bring_those_that_contain_it(viewer, api):
    api.survey(binaries=["go", "cargo"], skills=["Go"])
    assert search(viewer, "GO") == (["binary:go", "skill:Go"], ["binary:cargo"])
    assert search(viewer, "skill:go") == (["skill:Go"], [])
    assert search(viewer, "carg") == (["binary:cargo"], ["binary:carg"])


def test_a_binary_that_no_host_has_is_still_answered(viewer, api):
    api.survey("looked", binaries=["cargo"], lookedFor=["go"])
    api.survey("unasked", binaries=["cargo"], lookedFor=[])
    assert search(viewer, "go") == (["binary:go"], ["binary:cargo"])
    assert lists(viewer, name="go") == {"having": [], "lacking": ["looked"], "unknown": ["unasked"]}
    assert search(viewer, "pdf", kind="skill") == (["skill:pdf"], [])
    assert lists(viewer, name="skill:pdf")["unknown"] == ["looked", "unasked"]


@pytest.mark.parametrize("name", ["..", "a/b?c=d&e#f", "c++", "skill:x", "x" * 255])
def test_any_name_has_a_page(viewer, api, name):
    api.survey(binaries=[name])
    address = re.search(r'href="(/hosts/capability/[^"#]+)"', viewer.get("/hosts/").text)[1]
    assert lists(viewer, html.unescape(address))["having"] == ["build-01"]


def test_with_no_name_it_lists_every_capability(viewer, api):
    api.survey(binaries=["git", "jq"])
    assert [row.name for row in viewer.get(PAGE).context["row_page"]] == ["git", "jq"]


def test_a_search_for_one_name_puts_those_who_lack_it_first_though_most_do(viewer, api):
    for host in "abc":
        api.survey(host, binaries=["nvcc"] if host == "a" else [])
    assert [host.name for host in viewer.get("/hosts/", {"q": "nvcc"}).context["columns"]] == ["b", "c", "a"]


def test_a_lack_says_who_last_found_it(viewer, api):
    api.survey(sessionId="full", tools=["Bash"])
    api.survey(sessionId="bare", tools=[])
    api.survey("never", tools=[])
    lacks = viewer.get(PAGE, {"name": "tool:Bash"}).context["lacks"]
    assert [(cell.host.name, last and last.session_id) for cell, last in lacks] == [
        ("build-01", "full"),
        ("never", None),
    ]


def test_two_agents_on_one_machine_and_long_names_can_be_told_apart(viewer, api):
    machine, build = "runner-" + "x" * 60, "7.1.0-ubuntu24.04-build-"
    for agent, number in ((api, 1), (Api("scout"), 2)):
        agent.survey(f"{machine}-a", binaries=[{"name": "ffmpeg", "version": f"{build}{number}"}])
        report(agent, "print", host=f"{machine}-a")
    gap = api.agent.hosts.get().gaps.get()
    for address in ("/hosts/", f"{PAGE}?name=ffmpeg", "/gaps/", gap.get_absolute_url()):
        text = re.sub("<[^>]+>", "", viewer.get(address).text)
        assert all(f"{machine}-a ({agent})" in text for agent in ("atlas", "scout")), address
        assert address.startswith("/gaps/") or (f"{build}1" in text and f"{build}2" in text)
