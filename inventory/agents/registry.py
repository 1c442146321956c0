"""Finding, creating and configuring agents."""

from django.db.models import Q

from inventory.agents.locking import writing
from inventory.models import Agent
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import one_line

MAX_AGENT_NAME = 100


def checked_agent_name(name: str) -> str:
    name = one_line(name)
    if not 0 < len(name) <= MAX_AGENT_NAME:
        raise InvalidRequest(f"An agent's name has 1 to {MAX_AGENT_NAME} characters.", field="name")
    return name


def find_agent(name: str) -> Agent | None:
    """Return the agent that has this name, or had this name before a rename."""
    return Agent.objects.filter(Q(key=key_of(name)) | Q(former_names__key=key_of(name))).first()


def ensure_agent(*, name: str) -> Agent:
    name = checked_agent_name(name)
    return find_agent(name) or Agent.objects.get_or_create(key=key_of(name), defaults={"name": name})[0]


def configure_agent(*, agent: Agent, trials: str | None = None, lessons: str | None = None) -> None:
    """Set `trials` to "auto" or "manual", and `lessons` to "all" or "approved". None leaves a setting unchanged."""
    with writing(agent.pk):
        agent.refresh_from_db()
        agent.auto_trials = trials == "auto" if trials else agent.auto_trials
        agent.approved_only = lessons == "approved" if lessons else agent.approved_only
        agent.save(update_fields=["auto_trials", "approved_only"])


def configuration_of(agent: Agent) -> dict[str, str]:
    return {
        "trials": "auto" if agent.auto_trials else "manual",
        "lessons": "approved" if agent.approved_only else "all",
    }
