"""Who is calling the API."""

from dataclasses import dataclass, replace

from django.db.models import QuerySet
from django.http import HttpRequest

from inventory.agents.locking import NO_AGENT
from inventory.agents.registry import find_agent
from inventory.models import Agent
from selfmodel_common.errors import InvalidRequest, NotFound
from selfmodel_common.shared.text import one_line, shorten


@dataclass(frozen=True)
class Caller:
    agent_id: int  # With a team key, this is the agent that the request names, or else NO_AGENT.
    name: str
    read_only: bool
    team: bool = False

    @property
    def agents(self) -> QuerySet[Agent]:
        """The agents that this caller may see on a route that covers several agents."""
        return (
            Agent.objects.all() if self.team and self.agent_id == NO_AGENT else Agent.objects.filter(pk=self.agent_id)
        )

    def asking_about(self, name: str) -> "Caller":
        """Return this caller, narrowed to the named agent. The name is ignored unless the key is a team key."""
        if not (self.team and (name := one_line(name))):
            return self
        if agent := find_agent(name):
            return replace(self, agent_id=agent.pk)
        raise NotFound(f"No agent is named “{shorten(name, 100)}”.", field="agent")

    def require_one_agent(self) -> None:
        if self.agent_id == NO_AGENT:
            raise InvalidRequest("With a team key, say which agent: add agent=NAME to the URL.", field="agent")


class ApiRequest(HttpRequest):
    auth: Caller
