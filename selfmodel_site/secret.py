"""The secret key that a site makes for itself at first start."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def stored_secret(folder: Path) -> str:
    path = folder / "secret_key"
    if not path.exists():
        # Linked into place whole, so that two processes starting together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
