"""Who an identity becomes, and what they may do."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from selfmodel_site.accounts.people import has_admin, issue_setup_token
from selfmodel_site.accounts.sign_on import identities
from tests.cast import PASSWORD


def role_in(browser):
    """By the pages that open."""
    pages = {"admin": "/settings/", "reviewer": "/record/", "viewer": "/"}
    return next((role for role, page in pages.items() if browser.get(page).status_code == 200), None)


def page_of(name):
    return reverse("person", args=[User.objects.get(username=name).pk])


def with_password(name):
    return Client().post("/accounts/login/", {"username": name, "password": PASSWORD})


@pytest.mark.parametrize(
    ("groups", "role"),
    [
        (["staff"], "viewer"),
        (["other", "qa"], "reviewer"),
        (["staff", "ops", "leads"], "admin"),
        ("ops", "admin"),
        (["/ops"], "admin"),
        (["/staff", "/staff/ops"], "viewer"),
        ([{"name": "ops"}, 7, "staff"], "viewer"),
        *[(groups, None) for groups in ("devops", "former ops", ["OPS"], ["*"], [""], [], {"ops": 1}, None)],
    ],
)
def test_the_highest_listed_group_gives_the_role(provider, groups, role):
    assert role_in(provider.sign_on(groups=groups).client) == role
    assert User.objects.exists() == bool(role)


def test_a_newcomer_gets_in_only_as_the_operator_allows(provider):
    provider.configure()
    assert "You have no access" in provider.sign_on(groups=["ops", "admin"]).text
    provider.configure(VIEWER_GROUPS="*")
    assert role_in(provider.sign_on(groups=None).client) == "viewer"


def test_groups_come_from_the_token_or_else_from_userinfo(provider):
    provider.configure(GROUPS_CLAIM="roles", ADMIN_GROUPS="ops", VIEWER_GROUPS="staff")
    provider.userinfo = {"roles": ["ops"]}
    assert role_in(provider.sign_on(roles=["staff"]).client) == "viewer"
    assert "/userinfo" not in provider.calls
    assert role_in(provider.sign_on(roles=["staff"], preferred_username=None).client) == "viewer"
    assert role_in(provider.sign_on().client) == "admin"


@pytest.mark.parametrize(
    ("path", "claims"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["ops"]}}),
        ("resource_access.my.app.roles", {"resource_access": {"my": {}, "my.app": {"roles": ["ops"]}}}),
        ("https://example.com/groups", {"https://example.com/groups": ["ops"]}),
    ],
)
def test_the_groups_claim_may_be_nested_or_hold_dots(provider, path, claims):
    provider.configure(GROUPS_CLAIM=path, ADMIN_GROUPS="ops")
    assert role_in(provider.sign_on(**claims).client) == "admin"
    assert "/userinfo" not in provider.calls


@pytest.mark.parametrize(
    ("listed", "claims", "role"),
    [
        ({"VIEWER_GROUPS": "*"}, {"groups": None}, "viewer"),
        ({"REVIEWER_GROUPS": "*", "VIEWER_GROUPS": "staff"}, {"groups": None}, "reviewer"),
        ({"VIEWER_GROUPS": "staff"}, {"preferred_username": None}, "viewer"),
        ({"VIEWER_GROUPS": "*", "ADMIN_GROUPS": "ops"}, {"groups": None}, None),
    ],
)
def test_userinfo_may_be_down_unless_the_role_depends_on_it(provider, listed, claims, role):
    provider.configure(**listed)
    provider.answers["/userinfo"] = 503, {}
    assert role_in(provider.sign_on(**claims).client) == role


def test_too_many_groups_to_list_is_said(provider):
    response = provider.sign_on(groups=None, _claim_names={"groups": "src1"})
    assert "did not send your groups" in response.text
    assert role_in(response.client) is None


def test_a_lower_role_reaches_every_session(provider):
    first = provider.sign_on(groups=["ops"]).client
    provider.sign_on(groups=["qa"])
    assert role_in(first) == "reviewer"
    provider.sign_on(groups=["staff"])
    assert role_in(first) == "viewer"


@pytest.mark.parametrize("groups", [[], None])
def test_leaving_every_group_ends_every_session_for_good(provider, admin, groups):
    here, elsewhere, unused = (provider.sign_on(groups=["ops"]).client for _ in range(3))
    assert "You have no access" in here.get(provider.callback(here, groups=groups)).text
    assert (role_in(here), role_in(elsewhere)) == (None, None)
    assert "No access" in admin.get("/settings/").text
    assert (role_in(provider.sign_on().client), role_in(unused)) == ("viewer", None)


def test_a_failure_of_userinfo_takes_no_role_away(provider):
    first = provider.sign_on(groups=["ops"]).client
    provider.answers["/userinfo"] = 500, {}
    assert provider.sign_on(groups=None).status_code == 503
    assert role_in(first) == "admin"


def test_a_session_ends_twelve_hours_after_sign_in_however_busy(provider, monkeypatch):
    browser, began = provider.sign_on().client, timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: began + timedelta(hours=11, minutes=59))
    provider.callback(browser)  # This saves the session again.
    assert role_in(browser) == "viewer"
    monkeypatch.setattr(timezone, "now", lambda: began + timedelta(hours=12))
    assert role_in(browser) is None
    provider.callback(Client())
    assert Session.objects.count() == 1


def test_a_person_who_is_switched_off_stays_off(provider, admin):
    first = provider.sign_on().client
    admin.post(page_of("pat"), {})
    again = provider.sign_on(groups=["ops"])
    assert "switched off" in again.text
    assert (role_in(first), role_in(again.client)) == (None, None)
    admin.post(page_of("pat"), {"active": "on"})
    assert role_in(provider.sign_on().client) == "viewer"


@pytest.mark.parametrize(("asked", "given"), [("admin", "admin-2"), ("ADMIN", "ADMIN-2"), ("ａdmin", "admin-2")])
def test_a_name_or_email_never_leads_to_a_local_account(provider, admin, asked, given):
    User.objects.update(email="admin@example.com")
    before = User.objects.values().get()
    browser = provider.sign_on(preferred_username=asked, email="admin@example.com", email_verified=True).client
    assert role_in(browser) == "viewer"
    assert User.objects.values().get(identity=None) == before
    assert User.objects.get(identity__subject="1").username == given


def test_only_issuer_and_subject_find_a_person(provider):
    provider.sign_on(sub="a")
    provider.sign_on(sub="a", preferred_username="renamed")
    provider.sign_on(sub="A")
    identities.Identity.objects.update(issuer="https://earlier.example.com")
    provider.sign_on(sub="a")
    assert list(User.objects.order_by("id").values_list("username", flat=True)) == ["pat", "pat-2", "pat-3"]


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({"preferred_username": None, "email": "pat@example.com"}, "pat@example.com"),
        ({"preferred_username": ["x"], "name": "Zoë <b>\0\n李"}, "Zoë-b-李"),
        ({"preferred_username": "x" * 500}, "x" * 140),
        ({"preferred_username": " "}, "person"),
    ],
)
def test_any_claims_give_a_valid_name(provider, claims, name):
    provider.sign_on(**claims)
    assert User.objects.get().username == name


def test_a_name_that_is_taken_at_the_last_moment_gives_way(provider, viewer, monkeypatch):
    names = iter(["viewer", "viewer-2"])
    monkeypatch.setattr(identities, "_free_name", lambda claims: next(names))
    provider.sign_on()
    assert User.objects.get(identity__subject="1").username == "viewer-2"


def test_a_newcomer_who_arrives_twice_at_once_is_one_person(provider, monkeypatch):
    provider.sign_on()
    lookups = iter([User.objects.none(), User.objects.all()])  # The first runs before the twin has committed.
    monkeypatch.setattr(User.objects, "select_for_update", lambda: next(lookups))
    assert provider.sign_on().status_code == 302
    assert User.objects.get().username == "pat"


def test_no_page_gives_such_a_person_a_password_or_a_role(provider, admin):
    browser = provider.sign_on().client
    assert "Change password" not in browser.get("/").text
    assert "no password here" in browser.post("/accounts/password/", {"new_password1": PASSWORD}).text
    assert admin.post(page_of("pat"), {"active": "on", "role": "admin", "password": PASSWORD}).status_code == 302
    assert not User.objects.get(username="pat").has_usable_password()
    assert role_in(browser) == "viewer"
    assert admin.get("/settings/").text.count("Set by the provider") == 1


def test_a_password_from_the_command_line_opens_nothing(provider):
    provider.sign_on()
    person = User.objects.get()
    person.set_password(PASSWORD)
    person.save()
    assert "only through single sign-on" in with_password("pat").text
    assert Client().post("/setup/", {"username": "pat", "password1": PASSWORD}).status_code == 403
    provider.sign_on()
    assert not User.objects.get().has_usable_password()


def test_wrong_passwords_do_not_lock_sign_on(provider):
    provider.sign_on()
    assert [with_password("pat").status_code for _ in range(5)][-1] == 429
    assert role_in(provider.sign_on().client) == "viewer"


@pytest.mark.parametrize("change", [{"role": "viewer", "active": "on"}, {"role": "admin"}])
def test_the_last_local_admin_stays(provider, admin, change):
    other = provider.sign_on(groups=["ops"]).client
    assert "an admin who signs in with a password" in other.post(page_of("admin"), change).text
    assert role_in(admin) == "admin"


def test_the_first_admins_link_is_offered_until_there_is_a_local_one(provider, client):
    signed_on = provider.sign_on(groups=["ops"]).client
    assert not has_admin()
    assert "no local admin yet" in client.get("/accounts/login/").text
    assert "No admin could get in" in signed_on.get("/settings/").text
    form = {"username": "first", "password1": PASSWORD, "password2": PASSWORD}
    client.post(f"/setup/?token={issue_setup_token()}", form)
    assert role_in(client) == "admin"
    assert "No admin could get in" not in signed_on.get("/settings/").text


def test_signing_out_does_not_call_the_provider(provider):
    browser = provider.sign_on().client
    provider.calls.clear()
    assert "Continue with single sign-on" in browser.post("/accounts/logout/", follow=True).text
    assert (role_in(browser), provider.calls) == (None, [])
