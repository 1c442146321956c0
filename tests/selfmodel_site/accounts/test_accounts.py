import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from selfmodel_site.accounts.people import add_demo_admin, issue_setup_token
from tests.cast import PASSWORD

pytestmark = pytest.mark.django_db


def claim(client, token, username="first"):
    return client.post(f"/setup/?token={token}", {"username": username, "password1": PASSWORD, "password2": PASSWORD})


def sign_in(username, password, **request):
    return Client().post("/accounts/login/", {"username": username, "password": password}, **request).status_code


def test_the_printed_link_makes_an_admin_and_signs_them_in(client):
    claim(client, issue_setup_token())
    assert client.get("/settings/").status_code == 200


@pytest.mark.parametrize("token", ["", "guess", "%00", "é"])
def test_nobody_claims_the_site_without_the_link(client, token):
    issue_setup_token()
    assert claim(client, token).status_code == 403
    assert not User.objects.exists()


def test_every_link_dies_with_the_first_use_of_any(client):
    first, second = issue_setup_token(), issue_setup_token()
    claim(client, second)
    User.objects.update(is_active=False)
    assert [claim(Client(), token, "other").status_code for token in (first, second)] == [403, 403]


def test_a_link_is_dead_once_a_superuser_exists(client):
    token = issue_setup_token()
    User.objects.create_superuser("root")
    assert claim(client, token).status_code == 403


def test_five_wrong_passwords_lock_out_that_name_from_that_address(viewer, reviewer):
    assert [sign_in("viewer", "wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert sign_in("viewer", PASSWORD) == 429
    assert sign_in("reviewer", PASSWORD) == 302
    assert sign_in("viewer", PASSWORD, REMOTE_ADDR="192.0.2.1") == 302


def test_a_new_password_from_an_admin_lifts_the_lock(viewer, admin):
    assert [sign_in("viewer", "wrong") for _ in range(5)][-1] == 429
    address = reverse("person", args=[User.objects.get(username="viewer").pk])
    admin.post(address, {"role": "viewer", "active": "on", "password": "another long phrase"})
    assert sign_in("viewer", "another long phrase") == 302


@pytest.mark.parametrize("username", ["a\0b", "x" * 5000, ""])
def test_an_impossible_name_is_just_refused(username):
    assert sign_in(username, "wrong") == 200


def test_a_person_changes_their_password_and_stays_signed_in(viewer):
    new = "another long phrase"
    viewer.post("/accounts/password/", {"old_password": PASSWORD, "new_password1": new, "new_password2": new})
    assert viewer.get("/").status_code == 200
    assert (sign_in("viewer", PASSWORD), sign_in("viewer", new)) == (200, 302)


def test_an_ended_session_reloads_the_page_instead_of_filling_a_fragment(client):
    assert client.get("/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


@pytest.mark.parametrize(("referer", "back"), [("http://testserver/audit/",) * 2, ("http://other.test/", "/")])
def test_signing_in_after_a_form_leads_back_to_its_page(client, viewer, referer, back):
    sign_in_page = client.post("/domains/1/follow-up/", headers={"Referer": referer})["Location"]
    assert client.post(sign_in_page, {"username": "viewer", "password": PASSWORD})["Location"] == back


def test_the_demos_link_works_only_in_a_demo_and_a_setup_link_never_signs_straight_in(settings):
    def signs_in(token):
        return Client().get("/setup/", {"token": token}).get("Location") == "/"

    settings.DEMO = True
    assert not signs_in(issue_setup_token())
    token = add_demo_admin()
    assert [signs_in(each) for each in (token, token, token[:-1], "", "é")] == [True, True, False, False, False]
    settings.DEMO = False
    assert not signs_in(token)
