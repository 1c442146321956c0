import io

import pytest
from django.core.management import call_command


@pytest.fixture
def run_import(api, tmp_path):
    """Import text or bytes by command, and return what it prints. `notices` then has what went to standard error."""

    def run_import(content, *options, agent="atlas"):
        path, printed, notices = tmp_path / "outcomes", io.StringIO(), io.StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        call_command("import_outcomes", path, "--agent", agent, *options, stdout=printed, stderr=notices)
        run_import.notices = notices.getvalue()
        return printed.getvalue().strip()

    return run_import
