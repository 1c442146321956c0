"""A reader for each kind of file."""

from reliability.files.formats.recognising import FORMATS, source_of
from reliability.files.formats.source import TWICE, Cells, Record, Source
from reliability.files.formats.tables import disarm

__all__ = ["FORMATS", "TWICE", "Cells", "Record", "Source", "disarm", "source_of"]
