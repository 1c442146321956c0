from contextlib import closing

import pytest

from selfmodel_site.oidc import oidc_from
from tests.selfmodel_site.accounts.sign_on.provider import Provider

GROUPS = {"ADMIN_GROUPS": "ops", "REVIEWER_GROUPS": "leads, qa", "VIEWER_GROUPS": "staff"}


@pytest.fixture
def provider(db, settings):
    """Single sign-on is on, and `provider.configure` replaces the optional settings."""
    with closing(Provider()) as running:

        def configure(**optional):
            settings.OIDC = oidc_from(running.env | {f"SELFMODEL_OIDC_{name}": v for name, v in optional.items()})

        running.configure = configure
        configure(**GROUPS)
        yield running
