import pytest
from django.core.management import call_command

from inventory.agents.registry import find_agent
from inventory.models import AdminAction, Agent
from reliability.imports.importing import read_again
from reliability.imports.jobs import work_on_imports
from reliability.imports.options import ImportOptions
from tests.cast import Api, Team
from tests.selfmodel_site.erasing.cast import upload

ROW = b"domain,success\ndb,1"


def rename(admin, agent, name, keep=True):
    form = {"name": name, "why": "a new team"} | ({"keep_old_names": "on"} if keep else {})
    return admin.post(f"/settings/agents/{agent.pk}/rename/", form)


def test_keys_and_old_names_lead_to_the_renamed_agent(admin, api):
    rename(admin, api.agent, "titan"), rename(admin, api.agent, "Rhea")
    api.record()
    for name in ("atlas", "TITAN", "rhea"):
        assert Team().read("self-model", agent=name)["activeDomains"] == ["database"]
        call_command("create_key", "--agent", name)
    assert [agent.name for agent in Agent.objects.all()] == ["Rhea"]
    entry = AdminAction.objects.all()[0]
    assert (entry.by, entry.action, entry.why) == ("admin", "Renamed the agent “titan” to “Rhea”", "a new team")


@pytest.mark.parametrize("name", ["Atlas", "titan"])
def test_it_can_be_respelled_or_named_back(admin, api, name):
    for each in (name, "atlas", "atlas"):
        assert rename(admin, api.agent, each).status_code == 302
    assert (Agent.objects.get().name, AdminAction.objects.count()) == ("atlas", 2)


@pytest.mark.parametrize("name", ["scout", "Ranger"])
def test_another_agents_name_or_old_name_is_refused(admin, api, name):
    rename(admin, Api("scout").agent, "ranger")
    assert "leads to the agent “ranger”" in rename(admin, api.agent, name).text
    assert find_agent("atlas").name == "atlas"


def test_an_old_name_can_be_freed_later(admin, api):
    rename(admin, api.agent, "titan"), rename(admin, api.agent, "titan", keep=False)
    assert Api("atlas").agent != api.agent
    assert AdminAction.objects.all()[0].action == "Freed the old names of “titan”"


@pytest.mark.parametrize("exists_at_upload", [True, False])
def test_a_waiting_import_follows_its_agent(admin, exists_at_upload):
    if exists_at_upload:
        Api("atlas")
    job, agent = upload(ROW, "atlas"), Api("atlas").agent
    rename(admin, agent, "titan", keep=False)
    job.refresh_from_db()
    read_again(job=job, options=ImportOptions(), confirmed=True, reporter="test")
    work_on_imports()
    assert (Agent.objects.get(), agent.samples.count()) == (agent, 1)


def test_the_name_of_an_agent_that_an_import_will_add_is_refused(admin, api):
    upload(ROW, "titan")
    assert "A waiting import" in rename(admin, api.agent, "Titan").text
