import subprocess
from pathlib import Path

import pytest

from tests.agents.conftest import no_network, site  # noqa: F401
from tests.live import ROOT

INSTALLED = ROOT / ".eval-tools"
SUITES = Path(__file__).parent / "suites"


@pytest.fixture
def run(tmp_path, site):  # noqa: F811
    """Runs one of the installed programs in a home of its own, with the address and a key of a real server."""
    folders = [INSTALLED / each for each in ("python/bin", "node/bin", "node_modules/.bin")]
    env = {
        "PATH": ":".join([*map(str, folders), "/usr/bin", "/bin"]),
        "HOME": str(tmp_path),
        "SELFMODEL_URL": site.server.url,
        "SELFMODEL_KEY": site.key,
        "OTEL_EXPORTER_OTLP_ENDPOINT": site.server.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{site.key}",
        "PROMPTFOO_DISABLE_TELEMETRY": "1",
        "PROMPTFOO_DISABLE_UPDATE": "1",
    }

    def run(*command, status=0, **more):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, env=env | more, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
