from django.contrib.auth.models import User
from django.test import Client

from selfmodel_site.accounts.people import role_of
from selfmodel_site.models import ApiKey
from tests.cast import PASSWORD
from tests.forms import filled


def status_with(key):
    return Client().get("/v1/self-model", headers={"Authorization": f"Bearer {key}"}).status_code


def test_a_key_is_shown_once_and_stored_as_a_hash(admin):
    response = admin.post("/settings/keys/new/", {"agent": "atlas", "name": "ci"})
    key = response.context["key"]
    assert key in response.text
    assert "no-store" in response["Cache-Control"]
    assert key not in admin.get("/settings/").text
    assert key not in str(ApiKey.objects.values().get())
    assert status_with(key) == 200


def test_a_key_shows_when_it_was_last_used(admin, api):
    assert ApiKey.objects.get().last_used_at is None
    api.read("self-model")
    assert f'datetime="{ApiKey.objects.get().last_used_at.isoformat("T", "seconds")}"' in admin.get("/settings/").text


def test_a_revoked_key_stops_at_once(admin, api):
    assert status_with(api.key) == 200
    admin.post(f"/settings/keys/{ApiKey.objects.get().pk}/revoke/")
    assert status_with(api.key) == 401


def test_another_spelling_adds_a_key_to_the_same_agent(admin, api):
    admin.post("/settings/keys/new/", {"agent": " ATLAS ", "read_only": "on"})
    assert [key.read_only for key in api.agent.keys.all()] == [False, True]


def test_an_admin_makes_and_revokes_a_team_key(admin):
    response = admin.post("/settings/keys/team/", {"name": "grafana"})
    team = Client(headers={"Authorization": f"Bearer {response.context['key']}"})
    assert "no-store" in response["Cache-Control"]
    assert team.get("/metrics").status_code == 200
    assert "grafana" in admin.get("/settings/").text
    revoking = f"/settings/keys/{ApiKey.objects.get().pk}/revoke/"
    assert "This team key" in admin.get(revoking).text
    admin.post(revoking)
    assert team.get("/metrics").status_code == 401


def test_an_admin_adds_a_person_and_changes_their_role(admin):
    admin.post(
        "/settings/people/new/", {"username": "new", "password1": PASSWORD, "password2": PASSWORD, "role": "reviewer"}
    )
    person = User.objects.get(username="new")
    assert role_of(person) == "reviewer"
    admin.post(f"/settings/people/{person.pk}/", {"role": "viewer", "active": "on"})
    assert role_of(User.objects.get(username="new")) == "viewer"


def test_a_person_who_may_no_longer_sign_in_is_out_at_once(admin, viewer):
    admin.post(f"/settings/people/{User.objects.get(username='viewer').pk}/", {"role": "viewer"})
    assert viewer.get("/").status_code == 302


def test_the_last_admin_cannot_step_down(admin):
    response = admin.post(f"/settings/people/{User.objects.get().pk}/", {"role": "viewer", "active": "on"})
    assert "The site needs an admin" in response.text
    assert User.objects.get().is_superuser


def test_switching_a_person_off_and_on_leaves_them_signed_out_and_nobody_else(admin, viewer, reviewer):
    address = f"/settings/people/{User.objects.get(username='viewer').pk}/"
    admin.post(address, filled(admin, address, role="viewer"))
    admin.post(address, filled(admin, address, role="viewer", active="on"))
    assert User.objects.get(username="viewer").is_active
    assert [each.get("/").status_code for each in (viewer, reviewer)] == [302, 200]


def test_an_older_edit_form_changes_only_what_was_changed_on_it(admin, viewer):
    address = f"/settings/people/{User.objects.get(username='viewer').pk}/"
    older = filled(admin, address, role="viewer", active="on")
    admin.post(address, filled(admin, address, role="viewer"))
    admin.post(address, older | {"role": "reviewer"})
    admin.post(address, older | {"password": "another long phrase"})
    person = User.objects.get(username="viewer")
    assert (person.is_active, role_of(person)) == (False, "reviewer")
