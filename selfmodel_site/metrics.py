"""`GET /metrics`, for Prometheus. Every figure comes from the database, so all servers report the same figures."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from ninja.errors import AuthenticationError

from inventory.models import Agent, Gap, Host
from reliability.models import Alert, Domain
from reliability.scoring.score import published
from selfmodel_common.errors import Forbidden, Refusal
from selfmodel_site.api import BearerKey, api

if TYPE_CHECKING:
    from prometheus_client import Metric

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class Gauge(NamedTuple):
    name: str
    help: str
    labels: Sequence[str]
    rows: Iterable[Sequence[Any]]  # Each row holds the labels' values, and then the gauge's value.


def _gauges() -> Iterator[Gauge]:
    """Yield every metric. Sample counts are gauges and not counters, since voiding lowers them."""
    domains = list(Domain.objects.active().select_related("agent").order_by("id"))

    def of_domains(name: str, help: str, value: Callable[[Domain], float]) -> Gauge:
        rows = [(each.agent.name, each.name, value(each)) for each in domains]
        return Gauge(f"domain_{name}", help, ["agent", "domain"], rows)

    yield of_domains("score", "The reliability score, from 0 to 1.", lambda each: published(each.score))
    yield of_domains("weak", "1 if the domain is weak, else 0.", lambda each: each.is_weak)
    yield of_domains("samples", "Samples that count.", lambda each: each.sample_count)
    yield of_domains("successes", "Samples that count and succeeded.", lambda each: each.success_count)
    yield of_domains(
        "last_sample_timestamp_seconds",
        "When the latest sample occurred.",
        lambda each: each.last_sample_at.timestamp() if each.last_sample_at else 0,
    )
    yield _by_agent("open_alerts", "Open alerts, snoozed ones too.", Alert.objects.open(), "domain__agent")
    # There is no host label, since each host that lives for a single job would leave a series behind.
    hosts = Host.objects.current()
    yield _by_agent("hosts", "Hosts that are neither archived nor long silent.", hosts)
    yield _by_agent("open_gaps", "Open gaps on those hosts.", Gap.objects.open().filter(host__in=hosts), "host__agent")


def _by_agent(name: str, help: str, things: QuerySet[Any], agent_field: str = "agent") -> Gauge:
    """Return a gauge of how many `things` each agent has, including agents that have none."""
    counts = dict(things.order_by().values_list(agent_field).annotate(Count("id")))
    return Gauge(name, help, ["agent"], [(agent.name, counts.get(agent.pk, 0)) for agent in Agent.objects.all()])


class _Collector:
    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import GaugeMetricFamily

        for gauge in _gauges():
            family = GaugeMetricFamily(f"selfmodel_{gauge.name}", gauge.help, labels=gauge.labels)
            for *labels, value in gauge.rows:
                family.add_metric(labels, value)
            yield family


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client import generate_latest  # Imported late, so that the server starts sooner.

    try:
        if not (caller := BearerKey()(request)):
            raise AuthenticationError
        if not caller.team:
            raise Forbidden("Metrics cover every agent, so they take a team key.")
        return HttpResponse(generate_latest(_Collector()), content_type=_TEXT_FORMAT)
    except (AuthenticationError, Refusal) as error:  # Reply in the API's error format.
        return api.on_exception(request, error)
