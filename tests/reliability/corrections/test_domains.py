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
    assert api.prompt().splitlines()[1:] == ["- database (40% reliable, 2 samples)", "  - Known failure: no dry run"]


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
