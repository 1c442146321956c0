"""How an agent's lessons reach its prompt, in the words of the command and the form."""

from inventory.agents.locking import writing
from inventory.models import Agent


def configure_agent(*, agent: Agent, trials: str | None = None, lessons: str | None = None) -> None:
    """`trials` is "auto" or "manual", and `lessons` is "all" or "approved". None leaves one as it is."""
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
