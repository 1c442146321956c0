from inventory.models import Agent
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.text import key_of, one_line

MAX_AGENT_NAME = 100


def ensure_agent(*, name: str) -> Agent:
    name = one_line(name)
    if not 0 < len(name) <= MAX_AGENT_NAME:
        raise InvalidRequest(f"An agent's name has 1 to {MAX_AGENT_NAME} characters.", field="name")
    return Agent.objects.get_or_create(key=key_of(name), defaults={"name": name})[0]
