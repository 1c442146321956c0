"""The views that start and finish a sign-on. They import `provider` late, so only sites that use it load Authlib."""

import logging
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from selfmodel_site.accounts.sign_in import sign_in
from selfmodel_site.accounts.sign_on.failures import Busy, Failure, Stale
from selfmodel_site.accounts.sign_on.identities import admit
from selfmodel_site.oidc import Oidc

# We learn a person's groups only at sign-in, so a session can outlast their removal from a group by this long.
SESSION_LIFETIME = timedelta(hours=12)
_RETRY_SECONDS = 2
_log = logging.getLogger(__name__)


@login_not_required
# Sign-on starts from a link, since the policy `form-action 'self'` would block a form's redirect to another site.
@require_GET
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    oidc = _oidc_or_404()
    from selfmodel_site.accounts.sign_on import provider

    destination = request.GET.get("next", "")
    if not url_has_allowed_host_and_scheme(destination, {request.get_host()}, request.is_secure()):
        destination = reverse("overview")
    # The Host header is safe here: the provider refuses an address that was not registered with it.
    callback = (settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}") + reverse("sign-on-callback")
    try:
        url = provider.authorization_url(request, oidc, callback=callback, destination=destination)
    except Failure as failure:
        return _failure_page(request, failure, destination)
    request.session.clear_expired()  # Each attempt stores a session, finished or not.
    return HttpResponseRedirect(url)


@login_not_required
@require_GET
@never_cache
def finish(request: HttpRequest) -> HttpResponse:
    oidc = _oidc_or_404()
    from selfmodel_site.accounts.sign_on import provider

    destination = provider.destination_of(request)
    try:
        if not destination and not request.GET.get("error"):  # Some providers send an error with no state.
            raise Stale("this browser has no such sign-on under way")
        user = admit(claims=provider.checked_claims(request, oidc), oidc=oidc)
    except Failure as failure:
        # The callback may have been opened twice, and the first request may have signed the person in.
        if isinstance(failure, Stale):
            # Signing in replaces the session, so Django would fail to save this request's copy.
            request.session.modified = False
            if request.user.is_authenticated:
                return redirect("overview")
        return _failure_page(request, failure, destination)
    sign_in(request, user)
    request.session.set_expiry(SESSION_LIFETIME)  # With a timedelta, later requests do not extend the session.
    return HttpResponseRedirect(destination)


def _oidc_or_404() -> Oidc:
    oidc: Oidc | None = settings.OIDC
    if oidc is None:
        raise Http404
    return oidc


def _failure_page(request: HttpRequest, failure: Failure, destination: str) -> HttpResponse:
    _log.warning("Single sign-on failed (%s): %.1000r", type(failure).__name__, str(failure))
    context = {"failure": failure, "next": destination}
    response = render(request, "registration/sign_on_failed.html", context, status=failure.status)
    if isinstance(failure, Busy):  # The provider was not called, so the same URL can be tried again.
        response["Refresh"] = _RETRY_SECONDS
    return response
