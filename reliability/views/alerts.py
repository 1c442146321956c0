"""The list of alerts, and snoozing an alert."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from inventory.views.access import reviewers_only
from reliability.alerts.lifecycle import snooze
from reliability.models import Alert, Channel
from reliability.views.overview import AgentPicker
from selfmodel_common.errors import NotFound
from selfmodel_common.pagination import paginate
from selfmodel_common.shared.text import counted
from selfmodel_common.views import way_back


@require_safe
def alert_list(request: HttpRequest) -> HttpResponse:
    picker = AgentPicker(request.GET)
    alerts = Alert.objects.select_related("domain__agent").order_by(F("closed_at").desc(), "-id")
    if agent := picker.chosen("agent"):
        alerts = alerts.filter(domain__agent=agent)
    context = {
        "picker": picker,
        "open": paginate(request, alerts.open(), 25, "open"),
        "closed": paginate(request, alerts.exclude(closed_at=None), 15, "closed"),
        "any_channels": Channel.objects.staying().exists(),
    }
    return render(request, "reliability/alerts.html", context)


@reviewers_only
@require_POST
def snooze_alert(request: HttpRequest, pk: int) -> HttpResponse:
    alert = get_object_or_404(Alert.objects.select_related("domain"), pk=pk)
    if request.POST.get("days") not in ("0", "1", "7"):
        raise BadRequest("Snooze for 1 or 7 days, or 0 to end it.")
    days = int(request.POST["days"])
    try:
        snooze(alert=alert, days=days, by=request.user.get_username())
    except NotFound as refusal:
        messages.error(request, refusal.message)
    else:
        state = f"snoozed for {counted(days, 'day')}" if days else "no longer snoozed"
        messages.success(request, f"The alert of {alert.domain.name} is {state}.")
    return redirect(way_back(request) or "alerts")
