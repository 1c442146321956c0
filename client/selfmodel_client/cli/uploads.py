"""Turning the files that `selfmodel import` is given into one upload, without this host's secrets.

Only this host knows its environment. A secret that has a known shape is left to the server, which masks each field once
it has parsed the file: a pattern run over the raw text could break its syntax.
"""

import html
import io
import json
import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from selfmodel_client.masking import secrets_to_hide
from selfmodel_client.shared.packing import MAX_UNPACKED, is_one_file, members_at, packed
from selfmodel_client.shared.secret_shapes import MASK

if sys.version_info >= (3, 14):
    from zipfile import BadZipFile, ZipFile

    from compression.zstd import ZstdError
else:  # Inspect packs with zstd.
    from backports.zstd import ZstdError
    from backports.zstd.zipfile import BadZipFile, ZipFile

# A variable such as SECRET_SCAN may hold one of these, and masking it would change a result.
_RESULTS = {"success", "failure", "passed", "failed", "skipped", "disabled", "resolved"}


def upload_of(paths: Sequence[Path], limit: int) -> bytes:
    """Return what to send. It is longer than `limit` if it is too large."""
    secrets = [secret for secret in secrets_to_hide() if secret.lower() not in _RESULTS]
    if not is_one_file(paths):
        return packed(each._replace(content=_masked(each.content, secrets)) for each in members_at(paths))
    with paths[0].open("rb") as file:
        content = file.read(limit + 1)
    return content if len(content) > limit else _masked(content, secrets)


def _masked(content: bytes, secrets: Sequence[str]) -> bytes:
    if secrets and content.startswith(b"PK\3\4"):
        return _masked_zip(content, secrets)
    encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(content[:2], "utf-8")
    for form in (form for secret in secrets for form in _spellings(secret)):
        if encoding == "utf-8" and (form.isalpha() or form.isdigit()):  # It may be part of a name, a tag or a number.
            word = form.encode()
            content = re.sub(rb"%s(?!\w)(?:(?<![\w.<]%s)|(?<=\\[nt]%s))" % (word, word, word), MASK.encode(), content)
        else:
            content = content.replace(form.encode(encoding), MASK.encode(encoding))
    return content


def _spellings(secret: str) -> list[str]:
    """Return the secret as it is, and as CSV, JSON and XML write it."""
    as_text = html.escape(secret, quote=False)
    in_xml = [as_text.replace('"', "&quot;").replace("'", each) for each in ("'", "&apos;", "&#39;", "&#x27;")]
    in_json = [json.dumps(secret, ensure_ascii=each)[1:-1] for each in (True, False)]
    return sorted({secret, secret.replace('"', '""'), as_text, *in_xml, *in_json}, key=len, reverse=True)


def _masked_zip(content: bytes, secrets: Sequence[str]) -> bytes:
    """A zip that cannot be unpacked here is sent as it is, since the server will refuse it and say why."""
    try:
        with ZipFile(io.BytesIO(content)) as source:
            entries = source.infolist()
            members = list(map(source.read, entries)) if sum(each.file_size for each in entries) <= MAX_UNPACKED else []
    except (BadZipFile, zlib.error, ZstdError, RuntimeError, EOFError):
        return content
    hidden = [_masked(member, secrets) for member in members]
    if hidden == members:
        return content
    with ZipFile(buffer := io.BytesIO(), "w") as copy:
        for entry, member in zip(entries, hidden, strict=True):
            copy.writestr(entry, member)
    return buffer.getvalue()
