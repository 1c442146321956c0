import json
import shutil
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.live import ROOT, Server

LATER_MIGRATIONS = {
    "9001_rewrite": 'RunSQL("UPDATE inventory_host SET name = upper(name), agent_id = agent_id")',
    "9002_widen": 'AddField("host", "region", models.TextField(db_default="unknown"))',
}


class Site(Server):
    """An install that is mostly driven by its commands."""

    def evaluate(self, expression):
        code = f"from tests.selfmodel_site.backups.cast import *; print({expression})"
        return self.manage("shell", "--no-imports", "--command", code).stdout.strip()

    def contents(self):
        return json.loads(self.evaluate("contents()"))

    def refusal(self, *arguments):
        done = self.manage(*arguments, check=False)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        return done.stderr


class Backup(NamedTuple):
    path: Path
    contents: dict
    key: str


@pytest.fixture(scope="session")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with closing(Site(folder)) as original:
        original.manage("migrate")
        key = original.evaluate("fill()")
        original.manage("backup", folder / "backup.gz")
        return Backup(folder / "backup.gz", original.contents(), key)


@pytest.fixture
def install(tmp_path_factory):
    """Makes fresh installs."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Site(tmp_path_factory.mktemp("site"), **options)))


@pytest.fixture
def site(install):
    return install()


@pytest.fixture
def later_release(tmp_path):
    """The environment of a release that has changed some rows, and then their table."""
    package = shutil.copytree(ROOT / "inventory" / "migrations", tmp_path / "later_migrations")
    previous = max(package.glob("0*.py")).stem
    for name, operation in LATER_MIGRATIONS.items():
        (package / f"{name}.py").write_text(
            "from django.db import migrations, models\n"
            "class Migration(migrations.Migration):\n"
            f"    dependencies = [('inventory', '{previous}')]\n"
            f"    operations = [migrations.{operation}]\n"
        )
        previous = name
    settings = "from selfmodel_site.settings import *\nMIGRATION_MODULES = {'inventory': 'later_migrations'}\n"
    (tmp_path / "later_settings.py").write_text(settings)
    return {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "later_settings"}
