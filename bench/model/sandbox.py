"""Running what a model wrote, with no network, no home folder, and only its own project to write to."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_NAMES = "awk bash cat chmod cut find git grep head ls mypy python3 ruff sed sh sort tail timeout tr wc xargs"
_SECONDS = 30
_LONGEST_OUTPUT = 2000


class Ran(NamedTuple):
    line: str
    status: int
    output: str


def programs() -> dict[str, str]:
    """Return the path of each program that the sandbox has on its PATH, by name."""
    found = {name: shutil.which(name, path=f"{Path(sys.executable).parent}:/usr/bin:/bin") for name in _NAMES.split()}
    if missing := [name for name, path in (found | {"bwrap": shutil.which("bwrap")}).items() if not path]:
        raise OSError(f"The sandbox needs {', '.join(missing)}. The package of bwrap is bubblewrap.")
    return {name: str(path) for name, path in found.items()}


def run(line: str, project: Path) -> Ran:
    shared = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", sys.base_prefix, sys.prefix)
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--dev", "/dev", "--tmpfs", "/tmp"]
    command += ["--cap-drop", "ALL", "--proc", "/proc", "--bind", str(project), "/project", "--chdir", "/project"]
    command += [word for folder in shared for word in ("--ro-bind-try", folder, folder)]
    command += [word for name, path in programs().items() for word in ("--symlink", path, f"/programs/{name}")]
    command += ["--clearenv", "--setenv", "PATH", "/programs:/project/bin", "--setenv", "HOME", "/tmp"]
    command += ["timeout", "--signal=KILL", str(_SECONDS), "bash", "-c", line.replace("\0", "")]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        output = child.stdout.read(1_000_000).decode(errors="replace")  # Closing the pipe ends a flood.
    if output.startswith("bwrap: "):
        raise OSError(f"The sandbox does not start. {output}")
    return Ran(line, child.returncode, output[:_LONGEST_OUTPUT].strip())
