"""Import and export."""

from reliability.files.exporting import as_csv, as_json_lines
from reliability.files.formats import FORMATS
from reliability.files.importing import (
    Unfinished,
    discard_preview,
    import_outcomes,
    preview_of,
    read_again,
    start_import,
    undo_import,
)
from reliability.files.leases import LeaseLost
from reliability.files.options import ImportOptions, with_advice
from reliability.files.pieces import kept_file
from reliability.files.preview import Preview
from reliability.files.working import drop_old_previews, work_on_imports

__all__ = [
    "FORMATS",
    "ImportOptions",
    "LeaseLost",
    "Preview",
    "Unfinished",
    "as_csv",
    "as_json_lines",
    "discard_preview",
    "drop_old_previews",
    "import_outcomes",
    "kept_file",
    "preview_of",
    "read_again",
    "start_import",
    "undo_import",
    "with_advice",
    "work_on_imports",
]
