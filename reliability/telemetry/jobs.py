"""Background work that decides due results, applies reviewers' rules, and deletes old telemetry."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from inventory.agents.leases import attempt
from inventory.agents.locking import NO_AGENT, writing
from inventory.agents.pacing import Pacer
from reliability.models import EvaluationRule, OtlpExport, SpanFacts, TracedResult
from reliability.telemetry.deciding import OPEN_FATES, decide
from selfmodel_common.errors import SEE_THE_LOG

KEPT_FOR = timedelta(days=7)
SPANS_KEPT_FOR = timedelta(days=1)


def decide_due(agent_id: int, pacer: Pacer) -> None:
    def due() -> QuerySet[TracedResult]:
        """Return the agent's due results, ordered by kind so that crashes come last."""
        return TracedResult.objects.filter(agent=agent_id, due_at__lte=timezone.now()).order_by("-kind", "id")

    def together() -> None:
        while due().exists():
            pacer.turn(lambda size: decide(agent_id, list(due()[:size])))

    def one_by_one() -> None:
        for pk in due().values_list("id", flat=True):
            one = due().filter(pk=pk)
            attempt(f"Deciding result {pk}", partial(decide_one, one), give_up=partial(refuse, one))

    def decide_one(one: QuerySet[TracedResult]) -> None:
        pacer.turn(lambda _: decide(agent_id, list(one.all())))

    def refuse(one: QuerySet[TracedResult]) -> None:
        problem = f"Selfmodel failed on this result. {SEE_THE_LOG}"
        pacer.turn(lambda _: one.update(fate=TracedResult.Fate.REFUSED, problem=problem, due_at=None))

    attempt(f"Deciding the results of agent {agent_id}", together, give_up=one_by_one)


def decide_overdue() -> None:
    """Decide the results whose span did not come in time, and any that a killed server left undecided."""
    overdue = TracedResult.objects.filter(due_at__lte=timezone.now())
    for agent_id in set(overdue.values_list("agent", flat=True)):
        decide_due(agent_id, Pacer(agent_id))


def apply_new_rules() -> None:
    """Decide afresh the evaluations that a changed rule may now count."""
    for rule in EvaluationRule.objects.exclude(applied_up_to=None):
        attempt(f"Applying rule {rule.pk}", partial(_apply, rule), give_up=partial(_stop_applying, rule))


def _apply(rule: EvaluationRule) -> None:
    pacer = Pacer(rule.agent_id)
    while pacer.turn(partial(_apply_some, rule)):
        pass


def _stop_applying(rule: EvaluationRule) -> None:
    """Stop applying the rule to kept results until it is saved again. The rule still holds for new results."""
    with writing(rule.agent_id):
        EvaluationRule.objects.filter(pk=rule.pk).update(applied_up_to=None)


def _apply_some(rule: EvaluationRule, size: int) -> bool:
    rule.refresh_from_db()
    if rule.applied_up_to is None:
        return False
    kept = TracedResult.objects.filter(agent=rule.agent_id, name=rule.name, fate__in=OPEN_FATES)
    results = list(kept.filter(pk__gt=rule.applied_up_to).order_by("id")[:size])
    decide(rule.agent_id, results)
    EvaluationRule.objects.filter(pk=rule.pk).update(applied_up_to=results[-1].pk if results else None)
    return bool(results)


def forget_old() -> None:
    now, pacer = timezone.now(), Pacer(NO_AGENT)
    for model, lifetime in ((SpanFacts, SPANS_KEPT_FOR), (TracedResult, KEPT_FOR), (OtlpExport, KEPT_FOR)):
        old = model._default_manager.filter(received_at__lt=now - lifetime)
        while old.exists():
            pacer.turn(partial(_delete_some, old))


def _delete_some(rows: QuerySet[Any], size: int) -> None:
    rows.filter(pk__in=list(rows.values_list("pk", flat=True)[:size])).delete()
