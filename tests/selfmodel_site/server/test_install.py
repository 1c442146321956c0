import os
import re
import site
import subprocess
import sys
import venv
import zipfile
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from tests.cast import PASSWORD
from tests.faults.load import single
from tests.live import ROOT, Server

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


def first_admin(server):
    """Follows the one-time link, and returns a function that reads a page as that admin."""
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def visit(path, form=None):
        with browser.open(urljoin(server.url, path), form and urlencode(form).encode(), timeout=60) as page:
            return page.read().decode()

    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', visit(server.setup_link))[1]
    account = {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}
    visit(server.setup_link, {"csrfmiddlewaretoken": token, **account})
    return visit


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
