"""The demo's admin, who has no password and is signed in by the link that `demo` prints."""

from django.conf import settings
from django.contrib.auth.models import User
from django.utils.crypto import constant_time_compare, salted_hmac

from selfmodel_site.accounts.people import Role, set_access

_NAME = "demo"


def add_demo_admin() -> str:
    """Returns the token for their link."""
    user = User(username=_NAME)
    user.set_unusable_password()
    set_access(user=user, role=Role.ADMIN)
    return _token_of(user)


def demo_admin_with(token: str) -> User | None:
    user = User.objects.filter(username=_NAME, is_active=True).first() if settings.DEMO else None
    return user if user and constant_time_compare(token, _token_of(user)) else None


def _token_of(user: User) -> str:
    # An unusable password is random, so the token fits this database alone.
    return salted_hmac("demo link", user.password, algorithm="sha256").hexdigest()[:32]
