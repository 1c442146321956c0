"""The Settings pages on which admins manage agents, keys and people."""

from axes.utils import reset as reset_lockout
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from inventory.agents.registry import configuration_of, configure_agent, ensure_agent
from inventory.models import Agent
from inventory.views.access import admins_only
from selfmodel_common.views import posted, submission_of
from selfmodel_site.accounts.connecting import arrivals
from selfmodel_site.accounts.forms import AccessForm, AgentForm, KeyForm, NewPersonForm, RenameAgentForm, TeamKeyForm
from selfmodel_site.accounts.keys import issue_key_once, revoke_key
from selfmodel_site.accounts.people import has_admin, role_of, set_access
from selfmodel_site.accounts.renaming import rename_agent
from selfmodel_site.models import ApiKey

# No role is given this permission, so only superusers have it.


@admins_only
@require_safe
def settings_page(request: HttpRequest) -> HttpResponse:
    users = User.objects.select_related("identity").prefetch_related("user_permissions")
    context = {
        "agents": Agent.objects.prefetch_related("keys"),
        "team_keys": ApiKey.objects.filter(agent=None),
        "people": [(user, role_of(user)) for user in users.order_by("-is_active", "username")],
        "has_admin": has_admin(),
    }
    return render(request, "settings/settings.html", context)


@admins_only
@never_cache
def new_key(request: HttpRequest) -> HttpResponse:
    form = KeyForm(posted(request), initial=request.GET.dict())
    if not form.is_valid():
        names = Agent.objects.values_list("name", flat=True)
        return render(request, "settings/new_key.html", {"form": form, "agent_names": names})
    agent, read_only = ensure_agent(name=form.cleaned_data["agent"]), form.cleaned_data["read_only"]
    name, submission = form.cleaned_data["name"], submission_of(request, "key")
    issued = issue_key_once(agent=agent, name=name, read_only=read_only, submission=submission)
    context = {"agent": agent, "issued": issued, "key": issued.token, "read_only": read_only}
    # Do not redirect: the key would have to be stored until the next request, and keys are never stored.
    return render(request, "settings/key.html", context | {"arrivals": arrivals(agent, issued.record.pk)})


@admins_only
@never_cache
def new_team_key(request: HttpRequest) -> HttpResponse:
    form = TeamKeyForm(posted(request))
    if not form.is_valid():
        return render(request, "settings/team_key.html", {"form": form})
    name, submission = form.cleaned_data["name"], submission_of(request, "key")
    issued = issue_key_once(agent=None, name=name, read_only=True, submission=submission)
    return render(request, "settings/team_key.html", {"issued": issued, "key": issued.token})


@admins_only
def edit_agent(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=pk)
    form = AgentForm(posted(request), initial=configuration_of(agent))
    if not form.is_valid():
        return render(request, "settings/agent.html", {"form": form, "agent": agent})
    configure_agent(agent=agent, **form.changes())
    messages.success(request, f"Saved {agent.name}.")
    return redirect("settings")


@admins_only
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=pk)
    form = RenameAgentForm(posted(request), initial={"name": agent.name})
    if form.is_valid():
        with form.catching_refusals():
            rename_agent(agent=agent, by=request.user.get_username(), **form.cleaned_data)
            messages.success(request, f"Saved {agent.name}.")
            return redirect("settings")
    old_names = agent.former_names.order_by("id").values_list("name", flat=True)
    return render(request, "settings/rename_agent.html", {"form": form, "agent": agent, "old_names": old_names})


@admins_only
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=pk)
    if request.method != "POST":
        return render(request, "settings/revoke.html", {"key": key})
    revoke_key(key=key)
    messages.success(request, f"Revoked {key.name or key.prefix}.")
    return redirect("settings")


@admins_only
def new_person(request: HttpRequest) -> HttpResponse:
    form = NewPersonForm(posted(request))
    if not form.is_valid():
        return render(request, "settings/person.html", {"form": form})
    set_access(user=form.save(commit=False), role=form.cleaned_data["role"])
    messages.success(request, f"Added {form.instance.username}.")
    return redirect("settings")


@admins_only
def edit_person(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    form = AccessForm(posted(request), person=person, initial={"role": role_of(person), "active": person.is_active})
    if form.is_valid():
        with form.catching_refusals():
            if password := form.cleaned_data.get("password"):
                person.set_password(password)
            set_access(user=person, role=form.wanted("role"), active=form.wanted("active"))
            if password:
                reset_lockout(username=person.username)
            if person == request.user:
                update_session_auth_hash(request, person)
            messages.success(request, f"Saved {person.username}.")
            return redirect("overview" if person == request.user else "settings")
    return render(request, "settings/person.html", {"form": form, "person": person})
