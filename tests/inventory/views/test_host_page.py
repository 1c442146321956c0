import re

from inventory.models import Host
from tests.cast import Api
from tests.inventory.cast import HOST, report, resolve
from tests.selfmodel_site.test_query_counts import queries_of


def open_host(person, suffix="", **query):
    return person.get(f"{Host.objects.earliest('id').get_absolute_url()}{suffix}", query)


def test_it_leads_with_what_is_broken_and_what_its_agents_other_hosts_have(viewer, api):
    api.survey(binaries=["git", {"name": "pip", "available": False}], lookedFor=["jq", "rg", "nvcc"])
    api.survey("a", binaries=["git", "pip", "rg", "jq", "unasked"])
    api.survey("b", binaries=["rg"])
    Api("scout").survey(HOST, binaries=["nvcc"])
    context = open_host(viewer).context
    assert [[each.name for each in context[name]] for name in ("broken", "missing")] == [["pip"], ["rg", "jq"]]


def test_what_a_gap_bars_is_broken_here_as_it_is_in_the_matrix(viewer, api):
    api.survey(binaries=["Git", "jq"])
    api.send("inventory/gaps", host=HOST, what="clone", why="no credentials", capability="git")
    assert [(each.name, each.detail) for each in open_host(viewer).context["broken"]] == [("Git", "no credentials")]
    assert f"broken on {HOST} (atlas)" in viewer.get("/hosts/").text


def test_sessions_with_different_tools_are_named(viewer, api):
    for session, tools in [("full", ["Bash", "Read"]), ("bare", ["Read"]), ("full", ["Bash", "Read"])]:
        api.survey(sessionId=session, tools=tools)
    page = open_host(viewer)
    text = " ".join(re.sub("<[^>]+>", "", page.text).split())
    assert re.search(r"Inventory Surveyed [^.]* by session full Skills", text)
    assert "By session bare, compared with session full Removed tool:Bash" in text
    assert [survey.session_id for survey in page.context["sessions"]] == ["full", "bare"]

    assert [each.name for each in open_host(viewer, session="bare").context["sections"]["tools"]] == ["Read"]
    assert "Bash" not in open_host(viewer, "capabilities.md", session="bare").text
    difference = open_host(viewer, "difference/", to=page.context["snapshots"].items[0].pk)
    assert "From session <code>full</code> to session <code>bare</code>" in difference.text


def test_a_session_that_never_surveyed_is_said_to_have_not(viewer, api):
    api.survey(tools=["Bash"])
    assert "this session has not surveyed it" in open_host(viewer, session="no\0ne").text


def test_its_page_and_its_gaps_ask_no_more_for_a_longer_history(viewer, api):
    def grow(numbers):
        for n in numbers:
            api.survey(sessionId=f"session-{n}", binaries=[f"tool-{n}"])
            for host in (HOST, f"host-{n}"):
                report(api, host=host)
            resolve(api)
        gap = Host.objects.earliest("id").gaps.get()
        return queries_of(lambda: open_host(viewer)), queries_of(lambda: viewer.get(gap.get_absolute_url()))

    assert grow(range(2)) == grow(range(2, 6))
