from django.db.models import Q

from inventory.models import Agent
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.text import key_of, one_line

MAX_AGENT_NAME = 100


def checked_agent_name(name: str) -> str:
    name = one_line(name)
    if not 0 < len(name) <= MAX_AGENT_NAME:
        raise InvalidRequest(f"An agent's name has 1 to {MAX_AGENT_NAME} characters.", field="name")
    return name


def find_agent(name: str) -> Agent | None:
    """By its name, or by one that it had before a rename."""
    return Agent.objects.filter(Q(key=key_of(name)) | Q(former_names__key=key_of(name))).first()


def ensure_agent(*, name: str) -> Agent:
    name = checked_agent_name(name)
    return find_agent(name) or Agent.objects.get_or_create(key=key_of(name), defaults={"name": name})[0]
