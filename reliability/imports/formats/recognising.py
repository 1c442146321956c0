"""Recognising a file's format by its content."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from reliability.imports.column_names import field_named
from reliability.imports.formats.archives import check_size, opened_zip
from reliability.imports.formats.inspect_logs import InspectLog, is_inspect_header
from reliability.imports.formats.json_rows import JsonLines, JsonList, OpenJson
from reliability.imports.formats.json_stream import JsonStream, LongList
from reliability.imports.formats.junit import JunitReport
from reliability.imports.formats.promptfoo import PromptfooOutput, is_promptfoo_output
from reliability.imports.formats.source import Source
from reliability.imports.formats.tables import Csv
from reliability.imports.formats.workbooks import Workbook, check_workbook
from reliability.imports.options import ImportOptions
from selfmodel_common.decoding import as_text, encoding_of
from selfmodel_common.errors import InvalidRequest

FORMATS = "CSV, .xlsx, JSON, JSON Lines, JUnit XML, or the results of Inspect or promptfoo"
_UNSUPPORTED = {
    b"\x1f\x8b": "This file is gzipped. Unpack it first.",
    b"\xd0\xcf\x11\xe0": "This is an old Excel file, or one with a password. Save it as .xlsx or CSV.",
}
_COMMENTS = re.compile(r"(?:[\s\ufeff]|(?:#|//|```).*)*+")
_HEADER, _SUMMARIES = "header.json", "summaries.json"


def source_of(file: IO[bytes], options: ImportOptions) -> Source:
    file.seek(0)
    start = file.read(4)
    if start == b"PK\x03\x04":
        return _zipped(file, options)
    for signature, advice in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise InvalidRequest(advice)
    encoding = options.encoding or encoding_of(file)
    source = _textual(file, encoding, options)
    source.encoding = encoding
    return source


def _textual(file: IO[bytes], encoding: str, options: ImportOptions) -> Source:
    with as_text(file, encoding) as text:
        head = _COMMENTS.sub("", text.read(64 * 1024), count=1)
    opened = partial(_json_in, file, encoding)
    if head.startswith("{"):
        return _starting_with_an_object(opened, options)
    if re.match(r"\[\s*[{\[\]]", head):
        return JsonList(opened)
    if re.match(r"<(?:[?!]|testsuite)", head):
        return JunitReport(file, encoding, options.run)
    table = Csv(file, encoding, options)
    if not table.rank.is_ours and re.search(r'^\s*\{"', head, re.MULTILINE):
        return JsonLines(opened)  # The first line is not JSON, and this reader's error will say so.
    if not table.has_header:
        raise InvalidRequest(f"No header row was found. The file must be {FORMATS}.")
    return table


def _starting_with_an_object(opened: OpenJson, options: ImportOptions) -> Source:
    with opened() as stream:
        stream.peek_past_comments()
        outline = stream.outline()
        is_alone = not stream.peek_past_comments()
    if is_inspect_header(outline) or is_promptfoo_output(outline):
        if not is_alone:
            raise InvalidRequest("This file holds more than one run. Import each by itself.")
        if is_promptfoo_output(outline):
            return PromptfooOutput(outline, opened)
        return InspectLog(outline, opened, "samples", chosen_domain=options.domain)
    if {"testIdx", "promptIdx"} <= outline.keys():
        raise InvalidRequest("promptfoo's JSON Lines has no time or name for its run. Use --output FILE.json.")
    lists = [name for name, member in outline.items() if member == LongList(of_objects=True)]
    if is_alone and len(lists) == 1 and "success" not in map(field_named, outline):
        return JsonList(opened, lists[0])
    return JsonLines(opened)


def _zipped(file: IO[bytes], options: ImportOptions) -> Source:
    with opened_zip(file) as archive:
        names = set(archive.namelist())
        if "xl/workbook.xml" in names:
            check_workbook(archive)
            return Workbook(file, options)
        if "_journal/start.json" in names and _HEADER not in names:
            raise InvalidRequest("This Inspect log is of an eval that has not ended.")
        if {_HEADER, _SUMMARIES} <= names:
            check_size(archive, [_HEADER, _SUMMARIES])
            with _json_in_zip(file, _HEADER) as stream:
                header = stream.outline()
            if is_inspect_header(header):
                summaries = partial(_json_in_zip, file, _SUMMARIES)
                return InspectLog(header, summaries, chosen_domain=options.domain)
    raise InvalidRequest("This zip is neither an .xlsx workbook nor an Inspect log. Unpack it, or save it as CSV.")


@contextmanager
def _json_in(file: IO[bytes], encoding: str) -> Iterator[JsonStream]:
    with as_text(file, encoding) as text:
        yield JsonStream(text)


@contextmanager
def _json_in_zip(file: IO[bytes], name: str) -> Iterator[JsonStream]:
    with opened_zip(file) as archive, archive.open(name) as member, _json_in(member, "utf-8") as stream:
        yield stream
