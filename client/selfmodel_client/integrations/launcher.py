"""How an agent's shell can start this client."""

import shlex
import shutil
import sys
import sysconfig
from pathlib import Path


def command_line() -> str:
    """The bare name if it will be on the agent's PATH too, as a virtual environment's may not be."""
    scripts = sysconfig.get_path("scripts")
    on_path = shutil.which("selfmodel")
    if on_path and (sys.prefix == sys.base_prefix or Path(on_path).parent != Path(scripts)):
        return "selfmodel"
    script = shutil.which("selfmodel", path=scripts)
    words = [Path(script).as_posix()] if script else [Path(sys.executable).as_posix(), "-m", "selfmodel_client"]
    return shlex.join(words)
