"""Roles, the one-time link that makes the first admin, and the demo's admin."""

import secrets

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Permission, User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet, TextChoices
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from selfmodel_common.errors import Conflict, Forbidden
from selfmodel_site.accounts.keys import hash_of
from selfmodel_site.models import Identity, SetupLink

_DEMO_USERNAME = "demo"


class Role(TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    ADMIN = "admin"


def role_of(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMIN
    return Role.REVIEWER if any(each.codename == "review" for each in user.user_permissions.all()) else Role.VIEWER


def uses_sign_on(user: User) -> bool:
    return hasattr(user, "identity")


def set_access(*, user: User, role: Role, active: bool = True) -> None:
    """Save the person with this role, unless that would leave the site without a local admin."""
    with transaction.atomic():
        admins = list(_local_admins().select_for_update().order_by("id"))
        if user.is_active != active:
            _sign_out_everywhere(user)
        if admins == [user] and not (role == Role.ADMIN and active):
            raise Conflict("The site needs an admin who signs in with a password. Make someone else one first.")
        user.is_active = active
        save_with_role(user=user, role=role)


def save_with_role(*, user: User, role: Role) -> None:
    user.is_superuser = role == Role.ADMIN
    user.save()
    review = Permission.objects.filter(content_type__app_label="inventory", codename="review")
    user.user_permissions.set(review if role == Role.REVIEWER else [])


def _local_admins() -> QuerySet[User]:
    """Return the active admins who have a password, and so can sign in while the single sign-on provider is down."""
    return User.objects.filter(is_superuser=True, is_active=True).exclude(pk__in=Identity.objects.values("user"))


def _sign_out_everywhere(user: User) -> None:
    """Delete the person's sessions. Django only ignores an inactive person's sessions, so they could work again."""
    live = Session.objects.filter(expire_date__gt=timezone.now())
    for session in [each for each in live if each.get_decoded().get(SESSION_KEY) == str(user.pk)]:
        session.delete()


def has_admin() -> bool:
    """Whether the site has an active admin who does not use single sign-on."""
    return _local_admins().exists()


def issue_setup_token() -> str:
    token = secrets.token_urlsafe(24)
    SetupLink.objects.create(hash=hash_of(token))
    return token


def setup_token_works(token: str) -> bool:
    return SetupLink.objects.filter(hash=hash_of(token)).exists() and not has_admin()


def claim_site(*, token: str, user: User) -> None:
    with transaction.atomic():
        links = SetupLink.objects.select_for_update().order_by("id")
        if hash_of(token) not in [link.hash for link in links] or has_admin():
            raise Forbidden("This link has been used.")
        SetupLink.objects.all().delete()
        set_access(user=user, role=Role.ADMIN)


def add_demo_admin() -> str:
    """Create the demo's admin, and return the token for the link that signs them in."""
    user = User(username=_DEMO_USERNAME)
    user.set_unusable_password()
    set_access(user=user, role=Role.ADMIN)
    return _token_of(user)


def demo_admin_with(token: str) -> User | None:
    user = User.objects.filter(username=_DEMO_USERNAME, is_active=True).first() if settings.DEMO else None
    return user if user and constant_time_compare(token, _token_of(user)) else None


def _token_of(user: User) -> str:
    # An unusable password is random, so the token works for this database alone.
    return salted_hmac("demo link", user.password, algorithm="sha256").hexdigest()[:32]
