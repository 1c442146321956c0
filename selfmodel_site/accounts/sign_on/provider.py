"""Every call to the provider. Authlib makes and checks state, PKCE, nonce, signature, issuer, audience and expiry."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import errors
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from authlib.oidc.discovery import get_well_known_url
from django.http import HttpRequest
from joserfc.errors import JoseError
from requests import JSONDecodeError, RequestException

from selfmodel_site.accounts.sign_on.failures import BadAnswer, Busy, Declined, Failure, Stale, Unreachable
from selfmodel_site.accounts.sign_on.identities import NAME_CLAIMS, Claims, lacks_groups
from selfmodel_site.oidc import ANY_TENANT, Oidc

TIMEOUT = 3  # Seconds of silence after which a call is given up.
_turns = threading.BoundedSemaphore(2)  # Sign-ons may use half of a worker's threads. The rest stay free for agents.
_states = DjangoIntegration("oidc")
# What Authlib raises for JSON of the wrong shape.
_MALFORMED = (AttributeError, JoseError, LookupError, RuntimeError, TypeError, ValueError)
_OWN_CHECKS = (errors.InvalidIDTokenError, errors.InvalidUserInfoError, errors.MismatchingIssuerError)


def authorization_url(request: HttpRequest, oidc: Oidc, *, callback: str, destination: str) -> str:
    with _calling(oidc) as client:
        attempt = client.create_authorization_url(callback)
    client.save_authorize_data(request, redirect_uri=callback, destination=destination, **attempt)
    return str(attempt["url"])


def destination_of(request: HttpRequest) -> str:
    """Return where this callback's sign-on should lead, or "" if this browser has no such sign-on under way."""
    attempt = _states.get_state_data(request.session, request.GET.get("state"))
    return str(attempt["destination"]) if attempt else ""


def checked_claims(request: HttpRequest, oidc: Oidc) -> Claims:
    """Return the ID token's claims. If the token lacks the groups or a name, fill in the rest from userinfo."""
    # Anyone can make a tenant and give it any groups, so only the listed tenants' tokens are believed.
    issuers = [oidc.issuer_template.replace(ANY_TENANT, tenant) for tenant in oidc.tenants]
    with _calling(oidc) as client:
        token = client.authorize_access_token(request, claims_options={"iss": {"values": issuers}} if issuers else None)
        if "id_token" not in token:
            raise BadAnswer("it sent no ID token")
        claims = dict(token["userinfo"])
        needs_groups, has_name = lacks_groups(claims, oidc), any(name in claims for name in NAME_CLAIMS)
        if (needs_groups or not has_name) and "userinfo_endpoint" in client.server_metadata:
            try:
                return dict(client.userinfo(token=token)) | claims
            except RequestException:
                if needs_groups:  # A missing name keeps nobody out.
                    raise
        return claims


@contextmanager
def _calling(oidc: Oidc) -> Iterator[DjangoOAuth2App]:
    if not _turns.acquire(blocking=False):
        raise Busy("other sign-ons are waiting for the provider")
    try:
        yield _discover(oidc)
    except AuthlibBaseError as error:
        raise _failure_for(error) from None
    except JSONDecodeError:
        raise BadAnswer("it sent something other than JSON") from None
    except RequestException as error:
        is_refusal = error.response is not None and error.response.status_code < 500
        raise (BadAnswer if is_refusal else Unreachable)(str(error)) from None
    except _MALFORMED as error:
        raise BadAnswer(f"its answer is malformed ({type(error).__name__})") from None
    finally:
        _turns.release()


def _discover(oidc: Oidc) -> DjangoOAuth2App:
    """Fetch the provider's metadata every time, so new keys work at once and no browser is sent to a dead provider."""
    options: dict[str, Any] = {"scope": oidc.scopes, "code_challenge_method": "S256", "default_timeout": TIMEOUT}
    client = DjangoOAuth2App(
        _states,
        client_id=oidc.client_id,
        client_secret=oidc.client_secret,
        server_metadata_url=get_well_known_url(oidc.address, external=True),
        client_kwargs=options,
        issuer=oidc.issuer_template if oidc.tenants else None,
    )
    methods = client.load_server_metadata().get("token_endpoint_auth_methods_supported")
    if methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


def _failure_for(error: AuthlibBaseError) -> Failure:
    if isinstance(error, errors.MismatchingIssuerError) and ANY_TENANT in str(error.description):
        return BadAnswer("it serves many tenants, so list yours in SELFMODEL_OIDC_TENANTS")
    if isinstance(error, _OWN_CHECKS):
        return BadAnswer(f"{error.error}: {error.description}")
    kinds = {"access_denied": Declined, "invalid_grant": Stale, "temporarily_unavailable": Unreachable}
    # Leave out the provider's own description, which may quote the authorization code.
    return kinds.get(str(error.error), BadAnswer)(f"it answered {error.error}")
