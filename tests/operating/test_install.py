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


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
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

        page = server.call("/accounts/login/")
        files = re.findall(r'"(/static/[^"]+)"', page.text)

        assert 'type="password"' in page.text
        assert {".css", ".js"} <= {re.search(r"\.\w+(?=$|\?)", path)[0] for path in files}
        assert {path: server.call(path).status for path in files} == dict.fromkeys(files, 200)


def test_the_wheel_claims_only_its_three_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        top_level = {name.partition("/")[0] for name in archive.namelist() if ".dist-info/" not in name}

    assert top_level == {"selfmodel_site", "reliability", "inventory"}
