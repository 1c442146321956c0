"""Single sign-on by OpenID Connect. docs/sign-on.md has the rules."""

from selfmodel_site.accounts.sign_on.views import finish, start

__all__ = ["finish", "start"]
