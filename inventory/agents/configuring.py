from inventory.agents.locking import writing
from inventory.models import Agent


def configure_agent(*, agent: Agent, auto_trials: bool | None = None, approved_only: bool | None = None) -> None:
    """None leaves a setting as it is."""
    given = {"auto_trials": auto_trials, "approved_only": approved_only}
    with writing(agent.pk):
        Agent.objects.filter(pk=agent.pk).update(**{name: on for name, on in given.items() if on is not None})
    agent.refresh_from_db()
