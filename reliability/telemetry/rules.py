"""A reviewer's settings for an agent's telemetry: evaluation rules and the trace URL."""

from inventory.agents.locking import writing
from inventory.models import Agent
from reliability.models import EvaluationRule
from selfmodel_common import background
from selfmodel_common.api import web_address
from selfmodel_common.errors import InvalidRequest


def set_rule(
    *, agent: Agent, name: str, pass_mark: float | None, lower_is_better: bool, ignored: bool, by: str
) -> None:
    """Save the rule for an evaluation. It applies to new results, and to kept results that have not yet counted."""
    rule = {"pass_mark": pass_mark, "lower_is_better": lower_is_better, "ignored": ignored, "set_by": by}
    with writing(agent.pk):
        EvaluationRule.objects.update_or_create(agent=agent, name=name, defaults=rule | {"applied_up_to": 0})
    background.wake()


def set_trace_url(*, agent: Agent, template: str) -> None:
    try:
        if web_address(template) and "{traceId}" not in template:
            raise ValueError("must have {traceId} in it")
    except ValueError as error:
        raise InvalidRequest(f"This {error}.", field="template") from error
    with writing(agent.pk):
        Agent.objects.filter(pk=agent.pk).update(trace_url=template)
