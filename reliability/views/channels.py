"""The pages on which admins manage channels."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from inventory.models import Agent
from inventory.views.access import admins_only
from reliability.alerts.notifications import tell_new_channel
from reliability.channels.managing import MAX_URL, add_channel, remove_channel, send_test, set_digest
from reliability.models import Channel
from selfmodel_common.forms import LineField, OnceForm
from selfmodel_common.fragments import Fragment, render_page
from selfmodel_common.views import posted


class ChannelForm(OnceForm):
    url = LineField(label="URL", max_length=MAX_URL, help_text="It may hold a secret, so it is not shown again.")
    name = LineField(max_length=100, required=False, help_text="Optional. It tells this channel from others here.")
    agent = forms.ModelChoiceField(Agent.objects.all(), label="Hears of", required=False, empty_label="Every agent")
    digest = forms.BooleanField(label="Also send a digest of the audit on Mondays", required=False)

    url.widget.attrs["data-secret"] = True  # This keeps the URL out of the browser's drafts.


@admins_only
@require_safe
def channel_list(request: HttpRequest) -> HttpResponse:
    channels = Channel.objects.staying().select_related("agent").order_by("id")
    counted = channels.annotate(waiting=Count("deliveries"), retried=Count("deliveries", Q(deliveries__failures__gt=0)))
    context: dict[str, object] = {"channels": counted, "any_waiting": any(each.waiting for each in counted)}
    return render_page(request, "settings/channels.html", context, {"channels": Fragment()})


@sensitive_post_parameters("url")
@admins_only
@never_cache
def new(request: HttpRequest) -> HttpResponse:
    form, began = ChannelForm(posted(request)), timezone.now()
    if form.is_valid():
        with form.catching_refusals():
            chosen = {name: form.cleaned_data[name] for name in ("url", "name", "agent", "digest")}
            channel = add_channel(**chosen, submission=form.submission_id(), welcome=tell_new_channel)
            if channel.signing_secret:  # Do not redirect, so that no address shows the secret.
                context = {"channel": channel, "is_repeat": channel.created_at < began}
                return render(request, "settings/channel_secret.html", context)
            messages.success(request, f"Added {channel}. Send it a test.")
            return redirect("channels")
    return render(request, "settings/new_channel.html", {"form": form})


@admins_only
@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    send_test(channel=_channel(pk))
    return redirect("channels")


@admins_only
@require_POST
def digest(request: HttpRequest, pk: int) -> HttpResponse:
    set_digest(channel=_channel(pk), wanted="wanted" in request.POST)
    return redirect("channels")


@admins_only
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method != "POST":
        return render(request, "settings/remove_channel.html", {"channel": _channel(pk)})
    if channel := Channel.objects.filter(pk=pk).first():
        remove_channel(channel=channel)
        messages.success(request, f"Removed {channel}.")
    return redirect("channels")


def _channel(pk: int) -> Channel:
    return get_object_or_404(Channel.objects.staying(), pk=pk)
