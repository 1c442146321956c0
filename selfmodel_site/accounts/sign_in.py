from http import HTTPStatus

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from selfmodel_common.errors import Forbidden
from selfmodel_common.views import posted, problem_page
from selfmodel_site.accounts.forms import AccountForm, OwnPasswordForm
from selfmodel_site.accounts.people import claim_site, has_admin, setup_token_works

login_page = LoginView.as_view(extra_context={"has_admin": has_admin})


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


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    form_class = OwnPasswordForm
    template_name = "registration/password.html"
    success_url = reverse_lazy("overview")
    success_message = "Password changed."
