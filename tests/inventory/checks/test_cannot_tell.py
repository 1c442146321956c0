import pytest

from inventory.checks import log_lacks, rank_approaches
from inventory.surveys.in_force import host_state
from reliability.diagnosis.history import changes_in_force
from tests.inventory.cast import HOST, check, inventory, open_gaps, report


@pytest.fixture(autouse=True)
def surveyed(api, clock):
    api.survey(skills=["pdf"], nodes=[], binaries=["git"], lookedFor=["git", "jq"], partial=["skills"])


def answer(api, *needs, **fields):
    reply = check(api, *needs, **fields)
    return "yes" if reply["can"] else "no" if reply["certain"] else "cannot tell"


@pytest.mark.parametrize(
    ("need", "expected"),
    [
        ("git", "yes"),
        ("skill:pdf", "yes"),
        ("JQ", "no"),
        ("node:phone", "no"),
        ("helm", "cannot tell"),
        ("skill:bundled", "cannot tell"),
        ("tool:Bash", "cannot tell"),
    ],
)
def test_a_no_needs_a_look_and_only_a_no_logs_a_gap(api, need, expected):
    assert answer(api, need) == expected
    assert len(open_gaps(api)) == (expected == "no")


def test_one_certain_lack_settles_an_approach_but_not_its_alternatives(api):
    reply = check(api, approaches=[["jq"], ["helm", "tool:Bash"]])
    assert (reply["certain"], reply["approaches"][0]["needs"], open_gaps(api)) == (False, ["helm", "tool:Bash"], [])
    assert answer(api, "helm", "jq") == "no"
    assert open_gaps(api) == [("binary:jq", "not listed", 1)]


def test_a_gap_is_evidence_unless_it_only_repeats_another_survey(api):
    report(api, "helm", "it crashes")
    report(api, "tool:Bash", "not listed", automatic=True)
    assert (answer(api, "helm"), answer(api, "tool:Bash")) == ("no", "cannot tell")


def test_a_section_that_is_left_out_keeps_its_coverage(api):
    api.survey(tools=[])
    assert [answer(api, need) for need in ("tool:Bash", "jq", "helm")] == ["no", "no", "cannot tell"]
    assert (inventory(api)["partial"], inventory(api)["lookedFor"]) == (["skills"], ["git", "jq"])
    assert "- pdf\n\nThere may be others." in api.get("inventory.md", host=HOST).text


def test_a_host_that_never_surveyed_cannot_tell(api):
    api.record(host="new")
    assert answer(api, "git", host="new") == "cannot tell"


def test_a_first_look_adds_nothing_and_closes_no_deliberate_gap(api, viewer):
    report(api, "helm", "wrong cluster")
    reply = api.survey(binaries=["git", "helm", "jq"], lookedFor=["git", "helm", "jq"])
    assert reply["added"] == ["binary:jq"]
    assert check(api, "helm")["approaches"][0]["missing"][0]["why"] == "open gap: wrong cluster"
    shown = viewer.get(f"/hosts/{api.agent.hosts.get().pk}/difference/").context["difference"]
    assert shown.labels()["added"] == ["binary:jq"]


def test_what_was_not_looked_for_again_was_not_removed_or_lost(api):
    lost = api.survey(nodes=["phone"])["snapshotId"], api.survey(nodes=[])["snapshotId"]
    reply = api.survey(skills=[], binaries=[], lookedFor=["jq"], partial=["skills"])
    assert (reply["removed"], answer(api, "git")) == ([], "cannot tell")
    in_force = changes_in_force([*lost, reply["snapshotId"]])[reply["snapshotId"]]
    assert [change.capability for change in in_force] == ["node:phone"]


def test_a_survey_is_told_what_the_agents_other_hosts_list(api):
    api.survey("build-02", binaries=["kubectl", "jq"])
    assert api.survey(binaries=["git"], lookedFor=["jq"])["lookFor"] == ["kubectl"]
    assert "lookFor" not in api.survey(binaries=["git"])


def test_a_survey_that_comes_between_the_answer_and_its_gap_leaves_none(api):
    state = host_state(api.agent.hosts.get())
    [approach] = rank_approaches(state, [["jq"]])
    api.survey(binaries=["jq"])
    log_lacks(host=state.host, lacks=approach.missing, reporter="test")
    assert not state.host.gaps.exists()
