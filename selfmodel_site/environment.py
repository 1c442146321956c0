"""Reading settings from the environment, and the secret key that a site makes when none is set."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import environ


class LiteralEnv(environ.Env):  # type: ignore[misc]
    """An Env that keeps a leading `$`, as in a secret. django-environ would read it as another variable's name."""

    def get_value(self, var: str, cast: Any = None, *args: Any, **kwargs: Any) -> Any:
        if (value := self.ENVIRON.get(var, "")).startswith("$"):
            return self.parse_value(value, cast)
        return super().get_value(var, cast, *args, **kwargs)


def stored_secret(folder: Path) -> str:
    path = folder / "secret_key"
    if not path.exists():
        # Write the file in full and then link it into place, so that processes starting together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
