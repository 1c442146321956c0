"""Django's settings, which are safe with no variable set. docs/production.md lists every environment variable."""

import os
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from selfmodel_site.environment import LiteralEnv, stored_secret
from selfmodel_site.oidc import oidc_from

env = LiteralEnv()

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = (_PACKAGE / "templates").is_dir()  # A wheel carries templates/ and static/ inside this package.
BASE_DIR = _PACKAGE if _INSTALLED else _PACKAGE.parent

_default_data_dir = Path.home() / ".selfmodel-server" if _INSTALLED else BASE_DIR / "data"
DATA_DIR = Path(env.str("SELFMODEL_DATA_DIR", "") or _default_data_dir).expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = env.str("SELFMODEL_SECRET_KEY", "") or stored_secret(DATA_DIR)
DEBUG = env.bool("SELFMODEL_DEBUG", False)
DEMO = env.bool("SELFMODEL_DEMO", False)
TIME_ZONE = env.str("SELFMODEL_TIME_ZONE", "UTC")
USE_I18N = False

# We build no outgoing link from the Host header, so any host is safe until the site has a public name.
PUBLIC_URL = env.str("SELFMODEL_PUBLIC_URL", "").rstrip("/")
ALLOWED_HOSTS = ["*"]
BEHIND_PROXY = PUBLIC_URL.startswith("https://")
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    if _public.scheme not in {"http", "https"} or not _public.hostname or _public.path:
        raise ImproperlyConfigured("SELFMODEL_PUBLIC_URL must look like https://selfmodel.example.com, with no path.")
    ALLOWED_HOSTS = [_public.hostname]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^(api/)?v1/health$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# The base of the links in messages. `serve` tells its workers the address that it listens on.
SITE_URL = PUBLIC_URL or env.str("SELFMODEL_SERVED_AT", "http://127.0.0.1:8000")
ALLOW_PRIVATE_URLS = env.bool("SELFMODEL_ALLOW_PRIVATE_URLS", False)

DAILY_MB = env.float("SELFMODEL_DAILY_MB", 2000)  # For each agent. A million plain outcomes take about 400.
RESERVE_MB = env.float("SELFMODEL_RESERVE_MB", min(256, shutil.disk_usage(DATA_DIR).total / 3 / 1024 / 1024))
if not (0 <= DAILY_MB < 10**12 and 0 <= RESERVE_MB < 10**12):
    raise ImproperlyConfigured("SELFMODEL_DAILY_MB and SELFMODEL_RESERVE_MB must be numbers of 0 or more.")

WRITE_PATIENCE = 5  # Seconds that a write waits for its turn before it gets a 503.
TRANSACTION_SILENCE = 10  # Seconds without a statement, after which PostgreSQL ends a frozen server's transaction.
MIGRATION_SILENCE = 300  # The same limit for a migration or a restore, which may compute for longer.
_database: dict[str, Any]
if _database_url := env.str("DATABASE_URL", ""):
    _database = env.db_url_config(_database_url)
    if _database.get("ENGINE") != "django.db.backends.postgresql":
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://. Leave it unset for SQLite.")
    _database["ENGINE"] = "selfmodel_common.backends.postgresql"
    _database["OPTIONS"] = {"connect_timeout": 3, **_database.get("OPTIONS", {})}
    _database["CONN_HEALTH_CHECKS"] = True
else:
    _database = {
        "ENGINE": "selfmodel_common.backends.sqlite3",
        "NAME": DATA_DIR / "selfmodel.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": WRITE_PATIENCE,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864;"
                "PRAGMA secure_delete=ON;"  # Erasing relies on it, and not every build has it on.
                # A batch dirties about 1,000 pages. These sizes fit a batch in the cache, and ten in a checkpoint.
                "PRAGMA cache_size=1500; PRAGMA wal_autocheckpoint=10000"
            ),
        },
    }
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "selfmodel_site",
    "reliability",
    "inventory",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "ninja",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "selfmodel_site.server.api_calls.api_shortcut",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "selfmodel_site.server.middleware.upload_limit",
    "selfmodel_site.server.middleware.htmx_replies",
    "selfmodel_site.server.middleware.reader_zone",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "selfmodel_site.server.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "selfmodel_site.server.chosen_agent.ChosenAgentMiddleware",
    "axes.middleware.AxesMiddleware",
    "selfmodel_site.server.middleware.draft_receipts",
    "selfmodel_site.server.double_submits.OnceMiddleware",
    "selfmodel_site.server.middleware.ConsistentReadMiddleware",
]

ROOT_URLCONF = "selfmodel_site.urls"
CSRF_FAILURE_VIEW = "selfmodel_site.server.errors.csrf_failure"
WSGI_APPLICATION = "selfmodel_site.wsgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 5 * 1024 * 1024
MAX_UPLOAD_SIZE = 50 * 1024 * 1024

_LOADERS = ["django.template.loaders.filesystem.Loader", "django.template.loaders.app_directories.Loader"]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "OPTIONS": {
            # Partials are set up by hand, since their app would import all of Django's admin.
            "loaders": [("template_partials.loader.Loader", [("django.template.loaders.cached.Loader", _LOADERS)])],
            "builtins": ["template_partials.templatetags.partials"],
            "libraries": {"times": "selfmodel_common.times"},
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "selfmodel_site.server.templating.site",
            ],
        },
    }
]
FORM_RENDERER = "selfmodel_site.server.templating.FormRenderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],  # Plotly writes its own styles.
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

OIDC = oidc_from(os.environ)
LOGIN_REDIRECT_URL = "overview"
LOGOUT_REDIRECT_URL = "login"
# Cookies ignore ports, so this name keeps a demo, a real site and other Django apps on one machine apart.
SESSION_COOKIE_NAME = "selfmodel_demo_session" if DEMO else "selfmodel_session"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 5 / 60  # In hours.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "selfmodel_site.server.middleware.client_address"
AXES_LOCKOUT_TEMPLATE = "registration/locked.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"keyless": {"()": "selfmodel_site.logs.KeylessFormatter"}},
    # A flood that is refused must not fill the disk with lines about that.
    "filters": {"floods": {"()": "selfmodel_site.logs.Repeats"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "keyless", "filters": ["floods"]}},
    "root": {"handlers": ["stderr"], "level": env.str("SELFMODEL_LOG_LEVEL", "WARNING").upper()},
    # At DEBUG, Authlib would log each sign-on's PKCE secret.
    "loggers": {"django": {"handlers": [], "level": "NOTSET"}, "authlib": {"level": "WARNING"}},
}
