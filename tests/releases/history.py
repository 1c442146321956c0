"""The releases, as git's history has them."""

import io
import shutil
import subprocess
import tarfile

from tests.live import ROOT

RELEASES = {1: "0b47994", 2: "2a42330"}


def unpack(commit, folder):
    command = ["git", "archive", "--format=tar", commit]
    archive = shutil.which("git") and subprocess.run(command, cwd=ROOT, capture_output=True).stdout
    if not archive:
        raise LookupError(f"This needs git, and a clone whose history reaches {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:  # Unlike a zip, it keeps links.
        tar.extractall(folder, filter="data")
    return folder
