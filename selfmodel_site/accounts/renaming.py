"""Renaming an agent. Keys, links and cookies use the agent's id, so only references by name need care."""

from django.db import IntegrityError

from inventory.agents.locking import writing
from inventory.agents.registry import checked_agent_name, find_agent
from inventory.models import AdminAction, Agent, FormerAgentName
from reliability.models import Correction, Import
from selfmodel_common.errors import Conflict
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import clean


def rename_agent(*, agent: Agent, name: str, keep_old_names: bool = True, by: str, why: str = "") -> None:
    """Rename the agent. Old names that are kept still lead to the agent, so that old scripts create no second agent."""
    name = checked_agent_name(name)
    try:
        with writing(agent.pk):
            if Correction.objects.deleting_agents().filter(agent_id=agent.pk).exists():
                raise Conflict("This agent is being deleted.")
            agent.refresh_from_db()
            if action := _rename(agent, name, keep_old_names):
                AdminAction.objects.create(by=by, action=action, why=clean(why))
    except IntegrityError:
        raise Conflict("Another agent has just taken that name.", field="name") from None


def _rename(agent: Agent, name: str, keep_old_names: bool) -> str:
    """Rename the agent, and return a description for the admin log, or "" if nothing changed."""
    owner, old_name = find_agent(name), agent.name
    if owner and owner != agent:
        raise Conflict(f"That name leads to the agent “{owner.name}”.", field="name")
    unbound = Import.objects.filter(agent=None, state__in=[Import.State.READING, Import.State.PREVIEW])
    if not owner and any(key_of(job.agent_name) == key_of(name) for job in unbound):
        raise Conflict("A waiting import is to add an agent of that name. Finish or discard it first.", field="name")
    unbound.filter(pk__in=[job.pk for job in unbound if find_agent(job.agent_name) == agent]).update(agent_name=name)
    agent.imports.update(agent_name=name)

    FormerAgentName.objects.create(agent=agent, name=old_name, key=agent.key)
    agent.name, agent.key = name, key_of(name)
    agent.save(update_fields=["name", "key"])
    agent.former_names.filter(key=agent.key).delete()
    actions = [f"Renamed the agent “{old_name}” to “{name}”"] if name != old_name else []
    if not keep_old_names and agent.former_names.all().delete()[0]:
        actions.append(f"Freed the old names of “{name}”")
    return ". ".join(actions)
