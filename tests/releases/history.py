"""The releases, as git's history has them."""

import io
import shutil
import subprocess
import zipfile

from tests.live import ROOT

RELEASES = {1: "0b47994"}


def unpack(commit, folder):
    command = ["git", "archive", "--format=zip", commit]
    archive = shutil.which("git") and subprocess.run(command, cwd=ROOT, capture_output=True).stdout
    if not archive:
        raise LookupError(f"This needs git, and a clone whose history reaches {commit}")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder
