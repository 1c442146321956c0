from contextlib import suppress
from http import HTTPStatus

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from selfmodel_common.errors import Forbidden
from selfmodel_common.views import posted, problem_page
from selfmodel_site.accounts.demo import demo_admin_with
from selfmodel_site.accounts.forms import AccountForm, OwnPasswordForm
from selfmodel_site.accounts.people import claim_site, has_admin, setup_token_works

login_page = LoginView.as_view(extra_context={"has_admin": has_admin})


@login_not_required
@never_cache
def first_admin(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "")
    if demo_admin := demo_admin_with(token):
        return _sign_in(request, demo_admin)
    form = AccountForm(posted(request))
    if setup_token_works(token) and form.is_valid():
        with suppress(Forbidden):
            user = form.save(commit=False)
            claim_site(token=token, user=user)
            return _sign_in(request, user)
    if setup_token_works(token):
        return render(request, "registration/setup.html", {"form": form})
    # After a double click, the browser drops the answer that signed them in. Their new password does it again.
    again = AuthenticationForm(request, {"username": form.data.get("username"), "password": form.data.get("password1")})
    if again.is_valid():
        messages.info(request, "Your account was already made, so you are signed in to it.")
        return _sign_in(request, again.get_user())
    advice = "It works once, and only as the server printed it. If the site has an admin, sign in."
    return problem_page(request, HTTPStatus.FORBIDDEN, "This link does not work", advice)


def _sign_in(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect("overview")


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    form_class = OwnPasswordForm
    template_name = "registration/password.html"
    success_url = reverse_lazy("overview")
    success_message = "Password changed."
