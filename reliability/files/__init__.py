"""Import and export."""

from reliability.files.exporting import as_csv, as_json_lines
from reliability.files.importing import import_outcomes

__all__ = ["as_csv", "as_json_lines", "import_outcomes"]
