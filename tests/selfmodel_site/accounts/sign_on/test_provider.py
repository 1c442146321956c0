"""The round trip, with a provider that answers wrongly, late or never."""

import json
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from joserfc.jwk import OctKey

from selfmodel_site.accounts.sign_on import provider as calls
from selfmodel_site.server.asgi import VIEW_THREADS
from tests.live import wait_until
from tests.selfmodel_site.accounts.sign_on.provider import DISCOVERY, KEY, OTHER_KEY, signed, unpadded

START = "/accounts/sign-on/"


def assert_refused(response, status, words):
    assert (response.status_code, words in response.text) == (status, True), response.text
    assert f'href="{START}' in response.text
    assert 'href="/accounts/login/' in response.text
    assert not User.objects.exists()


def unsigned(claims):
    return ".".join(unpadded(json.dumps(part).encode()) for part in ({"alg": "none"}, claims)) + "."


@pytest.mark.parametrize(
    "claims",
    [
        *[{"iss": "https://other.example.com"}, {"aud": "other"}, {"aud": ["selfmodel", "other"], "azp": "other"}],
        *[{"exp": 1}, {"iat": 2**40}, {"nonce": "other"}],
        *[{name: None} for name in ("iss", "aud", "exp", "nonce", "sub")],
        *[{"sub": subject} for subject in ("", 7, "a\0b", "x" * 256)],
    ],
)
def test_a_token_with_a_wrong_claim_is_refused(provider, claims):
    assert_refused(provider.sign_on(**claims), 502, "cannot be used")


@pytest.mark.parametrize(
    "sign",
    [
        partial(signed, key=OTHER_KEY),
        lambda claims: signed(claims, OctKey.import_key(KEY.as_dict()["n"]), "HS256"),
        unsigned,
        lambda claims: "no.token.here",
    ],
)
def test_a_token_that_the_providers_key_did_not_sign_is_refused(provider, sign):
    provider.sign = sign
    assert_refused(provider.sign_on(), 502, "cannot be used")


def test_a_new_key_counts_at_once(provider):
    provider.sign_on()
    provider.key, provider.sign = OTHER_KEY, partial(signed, key=OTHER_KEY)
    assert provider.sign_on().status_code == 302


def test_a_provider_may_want_the_secret_in_the_body(provider):
    provider.method = "client_secret_post"
    assert provider.sign_on().status_code == 302


@pytest.mark.parametrize("path", [DISCOVERY, "/token", "/keys", "/userinfo"])
@pytest.mark.parametrize(
    ("answer", "status"),
    [((200, b"<html>"), 502), ((200, [1]), 502), ((200, {}), 502), ((404, b""), 502), ((503, b""), 503)],
)
def test_a_broken_answer_gets_a_page(provider, client, path, answer, status):
    callback = provider.callback(client, groups=None)
    provider.answers[path] = answer
    assert_refused(client.get(callback), status, "The sign-on provider")


def test_claims_beside_the_tokens_are_not_believed(provider):
    claims = {"iss": provider.url, "sub": "1", "name": "x", "groups": ["ops"]}
    provider.answers["/token"] = 200, {"access_token": "x", "token_type": "Bearer", "userinfo": claims}
    assert_refused(provider.sign_on(), 502, "cannot be used")


def test_userinfo_about_someone_else_is_refused(provider):
    provider.userinfo = {"sub": "2", "groups": ["ops"]}
    assert_refused(provider.sign_on(groups=None), 502, "cannot be used")


def test_discovery_must_name_our_issuer(provider, client, caplog):
    provider.answers[DISCOVERY] = 200, {"issuer": "https://other.example.com", "authorization_endpoint": "/"}
    assert_refused(client.get(START), 502, "cannot be used")
    assert "https://other.example.com" in caplog.text


def serve_many_tenants(provider):
    metadata = provider.answer(DISCOVERY, {}, {})[1] | {"issuer": f"{provider.url}/{{tenantid}}/v2.0"}
    provider.answers[f"/organizations/v2.0{DISCOVERY}"] = 200, metadata


@pytest.mark.parametrize("segment", ["organizations", "{tenantid}"])
def test_an_issuer_for_many_tenants_lets_in_only_those_listed(provider, segment):
    serve_many_tenants(provider)
    provider.configure(ISSUER=f"{provider.url}/{segment}/v2.0", TENANTS="A1, b2", VIEWER_GROUPS="staff")
    for tenant in ("c3", "{tenantid}", "organizations"):
        assert_refused(provider.sign_on(iss=f"{provider.url}/{tenant}/v2.0", tid="a1"), 502, "cannot be used")
    assert [provider.sign_on(iss=f"{provider.url}/{tenant}/v2.0").status_code for tenant in ("a1", "b2")] == [302] * 2
    assert User.objects.count() == 2


def test_an_issuer_for_many_tenants_needs_their_list(provider, client, caplog):
    serve_many_tenants(provider)
    provider.configure(ISSUER=f"{provider.url}/organizations/v2.0")
    assert_refused(client.get(START), 502, "cannot be used")
    assert "SELFMODEL_OIDC_TENANTS" in caplog.text
    for settings in ({"ISSUER": f"{provider.url}/{{tenantid}}/v2.0"}, {"TENANTS": "a1"}):
        with pytest.raises(ImproperlyConfigured, match="SELFMODEL_OIDC_TENANTS"):
            provider.configure(**settings)


def test_a_refused_consent_keeps_the_destination_and_shows_no_outside_text(provider, client):
    response = client.get(provider.callback(client, "/audit/") + "&error=access_denied&error_description=Call+us")
    assert_refused(response, 403, "declined")
    assert f"{START}?next=/audit/" in response.text
    assert "Call us" not in response.text


def test_a_refusal_needs_no_state(provider, client):
    assert_refused(client.get(f"{START}callback/?error=access_denied"), 403, "declined")


def test_a_callback_works_once_and_only_in_its_own_browser(provider, client):
    callback = provider.callback(client, "/audit/")
    assert_refused(Client().get(callback), 400, "expired")
    assert [client.get(callback)["Location"] for _ in range(2)] == ["/audit/", "/"]
    client.post("/accounts/logout/")
    assert client.get(callback).status_code == 400
    assert provider.calls.count("/token") == 1


def test_a_callback_that_is_overtaken_by_its_twin_gets_a_page(provider, client, monkeypatch):
    callback, ask = provider.callback(client), calls.checked_claims
    provider.answers["/token"] = 400, {"error": "invalid_grant"}
    monkeypatch.setattr(calls, "checked_claims", lambda *given: Session.objects.all().delete() and ask(*given))
    assert_refused(client.get(callback), 400, "expired")


def test_a_late_callback_has_expired(provider, client, monkeypatch):
    callback, later = provider.callback(client), time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert_refused(client.get(callback), 400, "expired")


def test_two_tabs_each_reach_their_own_page(provider, client):
    callbacks = [provider.callback(client, page) for page in ("/audit/?a=1&b=2", "/hosts/")]
    assert [client.get(each)["Location"] for each in callbacks] == ["/audit/?a=1&b=2", "/hosts/"]


@pytest.mark.parametrize("elsewhere", ["https://other.example.com/", "//other.example.com", "/\\other", "javascript:1"])
def test_next_never_leads_off_the_site(provider, elsewhere):
    assert provider.sign_on(destination=elsewhere)["Location"] == "/"


def test_the_redirect_address_starts_with_the_public_url(provider, client, settings):
    settings.PUBLIC_URL = "https://selfmodel.example.com:8443"
    asked = dict(parse_qsl(urlsplit(client.get(START)["Location"]).query))
    assert asked["redirect_uri"] == "https://selfmodel.example.com:8443/accounts/sign-on/callback/"
    assert (asked["scope"], asked["code_challenge_method"]) == ("openid profile email", "S256")


def test_no_log_or_session_holds_a_code_or_token(provider, client, caplog):
    caplog.set_level(logging.DEBUG)
    signed_in = provider.sign_on().client
    provider.sign_on(sub="2", groups=[])
    provider.sign_on(aud="other")
    callback = provider.callback(client)
    provider._grants.clear()  # Its refusal quotes the code.
    client.get(callback)
    assert caplog.text.count("Single sign-on failed") == 3
    written = caplog.text + repr(dict(signed_in.session))
    assert [secret for secret in provider.secrets if secret in written] == []


def test_a_silent_provider_is_given_up(provider, client, monkeypatch):
    monkeypatch.setattr(calls, "TIMEOUT", 0.05)
    provider.before[DISCOVERY] = partial(time.sleep, 1)
    assert_refused(client.get(START), 503, "not answering")


def test_a_silent_provider_holds_half_of_the_threads_at_most(provider, client, monkeypatch):
    monkeypatch.setattr(calls, "TIMEOUT", 30)
    callback, released, half = provider.callback(client), threading.Event(), VIEW_THREADS // 2
    provider.calls.clear()
    provider.before[DISCOVERY] = partial(released.wait, 30)
    provider.answers[DISCOVERY] = 503, {}
    with ThreadPoolExecutor() as pool:
        for _ in range(half):
            pool.submit(Client().get, START)
        wait_until(lambda: len(provider.calls) == half)
        turned_away = client.get(callback)
        released.set()
    assert_refused(turned_away, 503, "tries again by itself")
    assert (turned_away["Refresh"], len(provider.calls)) == ("2", half)
    provider.answers.clear()
    assert client.get(callback).status_code == 302
