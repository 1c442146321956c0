"""Recognising a file's format by its content."""

import re
from contextlib import closing
from functools import partial
from typing import IO

from reliability.imports.formats.archives import Allowance, opened_zip
from reliability.imports.formats.bundles import Bundle, Within
from reliability.imports.formats.harbor import HarborResult
from reliability.imports.formats.inspect_logs import InspectLog, eval_file
from reliability.imports.formats.json_rows import (
    JsonLines,
    JsonList,
    OpenJson,
    chosen_rows,
    json_in,
    objects_at,
    rows_within,
)
from reliability.imports.formats.promptfoo import PromptfooOutput
from reliability.imports.formats.reports.report import XmlReport
from reliability.imports.formats.source import NoResults, Source
from reliability.imports.formats.swe_bench import SweBenchReport
from reliability.imports.formats.tables import Csv
from reliability.imports.formats.tau_bench import Tau2Results, TauBenchResults
from reliability.imports.formats.terminal_bench import TerminalBenchResults
from reliability.imports.formats.tool_runs import JsonFile, ToolRun
from reliability.imports.formats.workbooks import Workbook, check_workbook
from reliability.imports.options import ImportOptions
from selfmodel_common.decoding import as_text, encoding_of
from selfmodel_common.errors import InvalidRequest

FORMATS = "CSV, .xlsx, JSON, JSON Lines, a test report in XML, the results of an eval tool, or a zip of those"
_UNSUPPORTED = {
    b"\x1f\x8b": "This file is gzipped. Unpack it first.",
    b"\xd0\xcf\x11\xe0": "This is an old Excel file, or one with a password. Save it as .xlsx or CSV.",
}
_COMMENTS = re.compile(r"(?:[\s\ufeff]|(?:#|//|```).*)*+")
_TOOLS: list[type[ToolRun]] = [
    InspectLog,
    PromptfooOutput,
    TerminalBenchResults,
    HarborResult,
    SweBenchReport,
    TauBenchResults,
    Tau2Results,
]


def source_of(file: IO[bytes], options: ImportOptions, within: Within | None = None) -> Source:
    within = within or Within(Allowance())
    file.seek(0)
    start = file.read(4)
    if start in (b"PK\x03\x04", b"PK\x05\x06"):
        return _zipped(file, options, within)
    for signature, advice in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise InvalidRequest(advice)
    encoding = options.encoding or encoding_of(file)
    source = _textual(file, encoding, options, within)
    source.encoding = encoding
    return source


def _textual(file: IO[bytes], encoding: str, options: ImportOptions, within: Within) -> Source:
    with as_text(file, encoding) as text:
        head = _COMMENTS.sub("", text.read(64 * 1024), count=1)
    opened = partial(json_in, file, encoding)
    if re.match(r"\{|\[\s*[{\[\]]", head):
        return _json(opened, options, within, is_list=head.startswith("["))
    if re.match(r"<(?:[?!]|testsuite|test-r|assembl|TestRun)", head):
        return XmlReport(file, encoding, options.run, in_folder=bool(within.name))
    table = Csv(file, encoding, options)
    if not table.rank.is_ours and re.search(r'^\s*\{"', head, re.MULTILINE):
        return JsonLines(opened)  # The first line is not JSON, and this reader's error will say so.
    if not table.has_header:
        raise InvalidRequest(f"No header row was found. The file must be {FORMATS}.")
    return table


def _json(opened: OpenJson, options: ImportOptions, within: Within, *, is_list: bool) -> Source:
    if is_list:
        with closing(objects_at(opened, "Item")) as items:
            outline, is_alone = next((item for _, item in items), {}), True
    else:
        with opened() as stream:
            stream.peek_past_comments()
            outline, is_alone = stream.outline(), not stream.peek_past_comments()
    file = JsonFile(opened, outline, options, within.name, within.beside)
    tool = next((each for each in _TOOLS if is_list == each.in_a_list and each.reads(file)), None)
    if tool and is_alone:
        run = tool(file)
        if options.rows in ("", run.path):
            return run
    if options.rows:
        return chosen_rows(opened, outline, options.rows, is_list=is_list)
    if tool and "trial_name" not in outline:  # Trials, one to a line, are rows like any others.
        raise InvalidRequest("This file holds more than one run. Import each by itself.")
    if is_list:
        return JsonList(opened)
    if {"testIdx", "promptIdx"} <= outline.keys():
        raise NoResults("promptfoo's JSON Lines has no time or name for its run. Use --output FILE.json.")
    return rows_within(opened, outline) if is_alone else JsonLines(opened)


def _zipped(file: IO[bytes], options: ImportOptions, within: Within) -> Source:
    with opened_zip(file) as archive:
        if "xl/workbook.xml" in archive.namelist():
            check_workbook(archive, within.allowance)
            return Workbook(file, options)
        log = eval_file(file, archive, options, within.allowance)
    return log or Bundle(file, options, within, source_of)
