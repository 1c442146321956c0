"""The right form of a command, where the shell's rules give it and no session need have found it."""

import re

UNQUOTED_BRACKETS = "unquoted brackets give no matches found, or a syntax error"
NOT_EXECUTABLE = "the script is not executable"

PATH_WITH_BRACKETS = re.compile(r"(?<!\S)\S*/[\[(]\S*")  # As in app/[id]/page.tsx, which a shape would keep in part.
_CHANGED_BY_QUOTES = set("'\"`\\$*?~{")


def remedy(complaint: str, failed: str) -> str:
    """Return the command as it should have been written, or "" if that would be a guess."""
    if complaint.endswith(UNQUOTED_BRACKETS) and _CHANGED_BY_QUOTES.isdisjoint(failed):
        quoted, paths = PATH_WITH_BRACKETS.subn(r'"\g<0>"', failed)
        return quoted if paths else ""
    if complaint.endswith(NOT_EXECUTABLE) and failed.partition(" ")[0].endswith(".sh"):
        return f"bash {failed}"
    return ""
