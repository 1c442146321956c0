"""The pages for signing in with a password, creating the first admin, and changing a password."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from selfmodel_common.errors import Forbidden
from selfmodel_common.views import posted, problem_page
from selfmodel_site.accounts.forms import AccountForm, OwnPasswordForm, SignInForm
from selfmodel_site.accounts.people import claim_site, demo_admin_with, has_admin, setup_token_works, uses_sign_on

login_page = LoginView.as_view(
    form_class=SignInForm, extra_context={"has_admin": has_admin, "has_sign_on": lambda: bool(settings.OIDC)}
)


@login_not_required
@never_cache
def first_admin(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "")
    if demo_admin := demo_admin_with(token):
        return _enter(request, demo_admin)
    form = AccountForm(posted(request))
    if setup_token_works(token) and form.is_valid():
        with suppress(Forbidden):
            user = form.save(commit=False)
            claim_site(token=token, user=user)
            return _enter(request, user)
    if setup_token_works(token):
        return render(request, "registration/setup.html", {"form": form})
    # After a double click, the browser drops the response that signed the admin in. Use the posted password instead.
    again = SignInForm(request, {"username": form.data.get("username"), "password": form.data.get("password1")})
    if again.is_valid():
        messages.info(request, "Your account was already made, so you are signed in to it.")
        return _enter(request, again.get_user())
    advice = "It works once, and only as the server printed it. If the site has an admin, sign in."
    return problem_page(request, HTTPStatus.FORBIDDEN, "This link does not work", advice)


def sign_in(request: HttpRequest, user: User) -> None:
    login(request, user, "django.contrib.auth.backends.ModelBackend")


def _enter(request: HttpRequest, user: User) -> HttpResponse:
    sign_in(request, user)
    return redirect("overview")


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    form_class = OwnPasswordForm
    template_name = "registration/password.html"
    success_url = reverse_lazy("overview")
    success_message = "Password changed."

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if uses_sign_on(request.user):
            advice = "You sign in through single sign-on, so change it at the provider."
            return problem_page(request, HTTPStatus.FORBIDDEN, "You have no password here", advice)
        return super().dispatch(request, *args, **kwargs)
