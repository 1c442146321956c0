"""An OpenID Connect provider: Django OAuth Toolkit, which shares no code with Authlib and insists on PKCE.

Run it with a port, a folder and the client's redirect address. Its sign-in page takes any name and groups.
"""

import sys

import django
from django.conf import settings
from jwcrypto.jwk import JWK

port, folder, redirect_uri = sys.argv[1:]
settings.configure(
    SECRET_KEY="for a test",
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/provider.sqlite3"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
    MIGRATION_MODULES=dict.fromkeys(["auth", "contenttypes", "oauth2_provider"]),
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    OAUTH2_PROVIDER={
        "OIDC_ENABLED": True,
        "OIDC_RSA_PRIVATE_KEY": JWK.generate(kty="RSA", size=2048).export_to_pem(True, None).decode(),
        "OAUTH2_VALIDATOR_CLASS": f"{__name__}.WithGroups",
        "PKCE_REQUIRED": True,
        "SCOPES": {scope: scope for scope in ("openid", "profile", "email")},
    },
)
django.setup()

from django.contrib.auth import login  # noqa: E402
from django.contrib.auth.models import Group, User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.http import HttpResponse, HttpResponseRedirect  # noqa: E402
from django.urls import include, path  # noqa: E402
from oauth2_provider.oauth2_validators import OAuth2Validator  # noqa: E402


class WithGroups(OAuth2Validator):
    oidc_claim_scope = OAuth2Validator.oidc_claim_scope | {"groups": "profile"}

    def get_additional_claims(self, request):
        groups = [group.name for group in request.user.groups.all()]
        return {"preferred_username": request.user.username, "groups": groups}


def sign_in(request):
    if request.method == "GET":
        return HttpResponse('<form method="post"><input name="name"><input name="groups"><button>Go on</button></form>')
    user, _ = User.objects.get_or_create(username=request.POST["name"])
    user.groups.set(Group.objects.get_or_create(name=name)[0] for name in request.POST["groups"].split())
    login(request, user)
    return HttpResponseRedirect(request.GET["next"])


urlpatterns = [path("accounts/login/", sign_in), path("o/", include("oauth2_provider.urls"))]

call_command("migrate", run_syncdb=True, verbosity=0)
client = ("--name=Selfmodel", "--client-id=selfmodel", "--client-secret=$ecret", f"--redirect-uris={redirect_uri}")
call_command("createapplication", "confidential", "authorization-code", "--algorithm=RS256", *client)
call_command("runserver", f"127.0.0.1:{port}", use_reloader=False, skip_checks=True)
