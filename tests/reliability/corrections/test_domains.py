import pytest

from tests.cast import Api, at


def test_the_old_name_keeps_working_after_a_rename(correct, api):
    api.record("db")
    correct(f"{api.domain('db').get_absolute_url()}rename/", name="database")
    receipt = api.record("DB")
    assert (receipt["domain"], receipt["domains"]["database"]["sampleCount"]) == ("database", 2)


def test_a_rename_to_a_name_in_use_points_to_merging(correct, api):
    api.record("db")
    api.record("database")
    assert "Merge into it instead" in correct(f"{api.domain('db').get_absolute_url()}rename/", name="Database").text


def test_a_mistyped_domain_merges_with_its_lessons_name_and_ids(correct, api):
    api.record("database", failurePattern="no dry run")
    api.record("databse", failurePattern="No dry run", id="typo")
    page = correct(f"{api.domain('databse').get_absolute_url()}merge/", target=api.domain().pk).text
    assert "Merged in “databse” with 1 sample" in page
    assert api.record("databse", id="typo")["duplicate"]
    assert api.prompt(brief=False).splitlines()[1:] == [
        "- database (40% reliable, 2 samples)",
        "  - Known failure: no dry run",
    ]


def test_a_domain_does_not_merge_into_another_agents(correct, api):
    scout = Api("scout")
    api.record()
    scout.record()
    correct(f"{api.domain().get_absolute_url()}merge/", target=scout.domain().pk)
    assert (api.domain().sample_count, scout.domain().sample_count) == (1, 1)


def test_several_domains_are_archived_and_restored_at_once(correct, api):
    for name in "abc":
        api.record(name)
    ticked = f"?domain={api.domain('a').pk}&domain={api.domain('b').pk}"
    correct(f"/domains/archive/{ticked}")
    assert api.read("self-model")["weakDomains"] == ["c"]
    correct(f"/domains/restore/{ticked}")
    assert api.read("self-model")["weakDomains"] == ["a", "b", "c"]


def test_only_a_sample_from_after_the_archiving_revives_a_domain(correct, api):
    api.record(occurredAt=at(0))
    correct(f"/domains/archive/?domain={api.domain().pk}")
    assert api.record(occurredAt=at(1))["weakDomains"] == []
    assert api.record()["weakDomains"] == ["database"]


def test_a_merge_keeps_the_owner_and_keeps_a_weak_domain_in_the_prompt(correct, api):
    api.record("database")
    api.record("db")
    correct(f"{api.domain('db').get_absolute_url()}follow-up/", owner="data team")
    correct(f"/domains/archive/?domain={api.domain().pk}")
    correct(f"{api.domain('db').get_absolute_url()}merge/", target=api.domain().pk)
    assert (api.domain().owner, api.read("self-model")["weakDomains"]) == ("data team", ["database"])


def test_only_a_changed_owner_field_changes_the_owner(correct, api):
    api.record()
    address = f"{api.domain().get_absolute_url()}follow-up/"
    correct(address, owner="data team")
    correct(address, owner="", note="from a page loaded earlier", **{"initial-owner": ""})
    assert api.domain().owner == "data team"
    assert 'name="initial-owner" value="data team"' in correct(address).text
    correct(address, owner="", **{"initial-owner": "data team"})
    assert api.domain().owner == ""


@pytest.mark.parametrize(("source", "target"), ["ab", "ba"])
def test_two_archived_domains_merge_into_an_archived_one(correct, api, source, target):
    for name in "ab":
        api.record(name)
        correct(f"/domains/archive/?domain={api.domain(name).pk}")
    correct(f"{api.domain(source).get_absolute_url()}merge/", target=api.domain(target).pk)
    assert (api.domain(target).sample_count, api.domain(target).is_archived, api.prompt()) == (2, True, "")
    assert api.record(source)["weakDomains"] == [target]


def test_an_archived_domain_stays_so_when_merged_into_one_with_no_counted_sample(correct, api):
    api.record("a")
    api.record("b", voided=True)
    correct(f"/domains/archive/?domain={api.domain('a').pk}")
    correct(f"{api.domain('a').get_absolute_url()}merge/", target=api.domain("b").pk)
    assert api.domain("b").is_archived


@pytest.fixture
def merged_twice(correct, api):
    """The address that a domain had, and that of the domain which now holds it."""
    first, second, third = (api.record(name)["domains"][name]["url"] for name in "abc")
    correct(f"{first}merge/", target=api.domain("b").pk)
    correct(f"{second}merge/", target=api.domain("c").pk)
    return first, third


@pytest.mark.parametrize("rest", ["", "?result=failure", "chart/?range=all", "lessons/", "samples.csv"])
def test_a_merged_domains_address_leads_to_where_it_went(viewer, merged_twice, rest):
    old, new = merged_twice
    assert viewer.get(old + rest, follow=True).redirect_chain == [(new + rest, 307)]
    assert viewer.get(f"/domains/999999/{rest}").status_code == 404


def test_what_is_typed_for_a_merged_domain_is_kept_but_no_correction_falls_on_the_other(correct, api, merged_twice):
    old, _ = merged_twice
    correct(old, result="success")
    assert "from an old tab" in correct(f"{old}follow-up/", note="from an old tab").text
    assert "has been merged into this one" in correct(f"{old}void/", newest=10**9).text
    correct(f"{old}rename/", name="other")
    assert (api.domain("c").name, api.domain("c").sample_count) == ("c", 4)
