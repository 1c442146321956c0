import pytest

from inventory.models import Snapshot
from tests.api_cast import invalid, refusal
from tests.cast import Api
from tests.inventory.cast import HOST, inventory, names

GIT = {"name": "git", "path": "/usr/bin/git", "version": "2.39.5"}
SECTIONS = ["skills", "tools", "nodes", "binaries"]


def test_the_first_survey_creates_the_host_and_adds_everything(api):
    reply = api.survey(skills=["pdf"], tools=["Bash"], nodes=[], binaries=[GIT])
    assert reply == {
        "snapshotId": Snapshot.objects.get().pk,
        "added": ["binary:git", "skill:pdf", "tool:Bash"],
        "removed": [],
        "changed": [],
        "unchangedSections": ["nodes"],
    }
    assert inventory(api)["binaries"][0].items() >= (GIT | {"available": True}).items()


def test_a_later_survey_replies_with_what_changed(api):
    api.survey(tools=["Bash"], binaries=[GIT, "ffmpeg"])
    reply = api.survey(tools=["Bash"], binaries=[GIT | {"version": "2.40.0"}, "jq"])
    change = {"added": ["binary:jq"], "removed": ["binary:ffmpeg"], "changed": ["binary:git"]}
    assert reply.items() >= (change | {"unchangedSections": ["skills", "tools", "nodes"]}).items()
    assert inventory(api)["lastChange"] == change


@pytest.mark.parametrize("change", [{"available": False}, {"path": "/opt/git"}, {"description": "Tracks files"}])
def test_any_field_of_an_item_is_a_change(api, change):
    api.survey(binaries=[GIT])
    assert api.survey(binaries=[GIT | change])["changed"] == ["binary:git"]


def test_a_survey_that_changes_nothing_only_moves_the_time(api, clock):
    first, before = api.survey(binaries=["git", "jq"]), inventory(api)
    clock.advance(hours=1)
    second, after = api.survey("Build-01 ", binaries=["JQ", "git"]), inventory(api)
    assert second == first | {"added": [], "unchangedSections": SECTIONS}
    assert Snapshot.objects.count() == 1
    assert after.pop("lastUpdated") > before.pop("lastUpdated")
    assert after == before


def test_a_section_left_out_keeps_its_value_and_an_empty_one_means_none(api):
    api.survey(skills=["pdf"], tools=["Bash"], binaries=["git"])
    assert api.survey(tools=[], binaries=None)["removed"] == ["tool:Bash"]
    assert [names(api, section) for section in SECTIONS] == [["pdf"], [], [], ["git"]]


def test_one_name_in_two_sections_is_two_capabilities(api):
    assert api.survey(skills=["git"], binaries=["git"])["added"] == ["binary:git", "skill:git"]


def test_of_a_name_listed_twice_the_first_counts(api):
    api.survey(binaries=[GIT, {"name": "Git", "version": "1"}])
    assert [item["version"] for item in inventory(api)["binaries"]] == ["2.39.5"]


def test_going_back_to_an_earlier_state_is_a_new_snapshot(api):
    assert len({api.survey(binaries=each)["snapshotId"] for each in (["git"], [], ["git"])}) == 3


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"binaries": [{"version": "1"}]}, "binaries.0.name"),
        ({"binaries": [GIT, {"name": " "}]}, "binaries.1.name"),
        ({"skills": [{"name": "pdf", "available": "no"}]}, "skills.0.available"),
        ({"skills": [{"name": "pdf", "availble": False}]}, "skills.0.availble"),
        ({"tools": "Bash"}, "tools"),
        ({"binarys": []}, "binarys"),
        ({"host": ""}, "host"),
    ],
)
def test_a_bad_survey_names_its_field_and_the_last_good_one_stands(api, bad, field):
    api.survey(binaries=[GIT])
    before = inventory(api)
    assert refusal(api.post("inventory/snapshots", {"host": HOST, "nodes": [{"name": "new"}]} | bad)) == invalid(field)
    assert inventory(api) == before


@pytest.mark.parametrize("route", ["inventory", "inventory.md"])
def test_another_agents_host_is_unknown(api, route):
    api.survey()
    assert refusal(Api("other").get(route, host=HOST)) == (404, "NotFound", "host")
    assert refusal(api.get(route)) == invalid("host")


def test_a_survey_counts_although_its_servers_clock_is_behind_the_last_ones(api, clock):
    api.survey(tools=["Bash"])
    clock.advance(seconds=-2)
    api.survey(binaries=["git"])
    assert (names(api, "tools"), names(api)) == (["Bash"], ["git"])
