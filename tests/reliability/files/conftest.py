import io

import pytest
from django.core.management import call_command


@pytest.fixture
def run_import(api, tmp_path):
    """Import text or bytes by command, and return what it prints."""

    def run_import(content, *options, agent="atlas"):
        path, printed = tmp_path / "outcomes", io.StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        call_command("import_outcomes", path, "--agent", agent, *options, stdout=printed)
        return printed.getvalue().strip()

    return run_import
