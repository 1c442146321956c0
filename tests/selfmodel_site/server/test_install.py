import os
import re
import site
import subprocess
import sys
import venv
import zipfile

import pytest

from tests.faults.load import single
from tests.live import ROOT, Server
from tests.selfmodel_site.server.visitor import first_admin

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def install(wheel, folder):
    """Into a new environment that borrows this one's libraries, so that it needs no network."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", wheel], check=True)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(os.linesep.join(site.getsitepackages()))
    return folder / "bin" / "selfmodel-server"


def test_the_wheel_serves_the_api_and_the_pages_away_from_the_checkout(wheel, tmp_path):
    command = install(wheel, tmp_path / "env")
    with Server(tmp_path / "elsewhere", command=[command], env={"PYTHONPATH": ""}) as server:
        where = "from django.conf import settings; print(settings.BASE_DIR)"
        assert server.manage("shell", "--no-imports", "--command", where).stdout.startswith(str(tmp_path.resolve()))
        assert server.call(*single("first"), key=server.key()).status == 200

        visit = first_admin(server)
        pages = [visit(path) for path in ("/", "/domains/1/", "/audit/", "/hosts/", "/settings/", "/v1/docs")]
        files = set(re.findall(r'"(/(?:static|assets)/[^"?]+)', "".join(pages)))

        assert "deploy" in pages[0]
        for part in ("base.css", "app.js", "chart.js", "htmx", "plotly", "swagger-ui"):
            assert any(part in path for path in files), part
        assert {path: server.call(path).status for path in files} == dict.fromkeys(files, 200)


def test_the_wheel_claims_only_its_own_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        top_level = {name.partition("/")[0] for name in archive.namelist() if ".dist-info/" not in name}

    assert top_level == {"selfmodel_site", "reliability", "inventory", "selfmodel_common"}
