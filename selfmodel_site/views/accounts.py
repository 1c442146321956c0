from http import HTTPStatus

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from inventory.errors import Forbidden
from inventory.pages import posted
from selfmodel_site.forms import PASSWORD_ADVICE, AccountForm
from selfmodel_site.people import claim_site, has_admin, setup_token_works
from selfmodel_site.views.errors import problem_page

sign_in = LoginView.as_view(extra_context={"has_admin": has_admin})


@login_not_required
@never_cache
def first_admin(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "")
    if not setup_token_works(token):
        return _dead_link(request)
    form = AccountForm(posted(request))
    if not form.is_valid():
        return render(request, "registration/setup.html", {"form": form})
    user = form.save(commit=False)
    try:
        claim_site(token=token, user=user)
    except Forbidden:
        return _dead_link(request)
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect("overview")


def _dead_link(request: HttpRequest) -> HttpResponse:
    advice = "It works once, and only as the server printed it. If the site has an admin, sign in."
    return problem_page(request, HTTPStatus.FORBIDDEN, "This link does not work", advice)


def change_password(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    form = PasswordChangeForm(request.user, posted(request), label_suffix="")
    form.fields["new_password1"].help_text, form.fields["new_password2"].help_text = PASSWORD_ADVICE, ""
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Password changed.")
        return redirect("overview")
    return render(request, "registration/password.html", {"form": form})
