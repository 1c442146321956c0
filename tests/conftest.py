from contextlib import closing
from unittest.mock import patch

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from hypothesis import HealthCheck, settings

from inventory.agents import quota
from selfmodel_common.batching import Threads
from selfmodel_site.accounts.people import Role, set_access
from tests.asgi_client import run_on_the_tests_thread
from tests.cast import PASSWORD, Api
from tests.live import Server
from tests.postgres import NOT_INSTALLED, Postgres, find_binaries

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_collection_modifyitems(config, items):
    def is_for_this_database(item):
        return all(mark.args == (connection.vendor,) for mark in item.iter_markers("only_on"))

    config.hook.pytest_deselected(items=[item for item in items if not is_for_this_database(item)])
    items[:] = filter(is_for_this_database, items)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nSkipped tests count as failures in this run.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    with patch.object(Threads, "run", run_on_the_tests_thread):
        yield


@pytest.fixture(autouse=True)
def empty_tally():
    """A later test's agent may get the same id."""
    quota._unsaved.clear()
    quota._saved.clear()


@pytest.fixture
def api(db):
    return Api("atlas")


def _signed_in(role):
    user = User(username=role.value)
    user.set_password(PASSWORD)
    set_access(user=user, role=role)
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def viewer(db):
    return _signed_in(Role.VIEWER)


@pytest.fixture
def reviewer(db):
    return _signed_in(Role.REVIEWER)


@pytest.fixture
def admin(db):
    return _signed_in(Role.ADMIN)


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """An empty site to copy, which is quicker than migrating for each test."""
    with closing(Server(tmp_path_factory.mktemp("migrated"))) as site:
        site.manage("migrate")
        yield site


@pytest.fixture
def server(tmp_path, migrated):
    with Server(tmp_path / "server", copy_of=migrated) as running:
        yield running


@pytest.fixture
def postgres():
    """A cluster of the test's own, which it may stop."""
    if find_binaries() is None:
        pytest.skip(NOT_INSTALLED)
    with Postgres() as cluster:
        yield cluster
