"""Reading a zip of result files as one run."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from reliability.imports.column_names import USUAL_NAMES, bare, field_named
from reliability.imports.formats.archives import Allowance, ZipFile, ZipInfo, refusing_damage
from reliability.imports.formats.json_rows import json_in
from reliability.imports.formats.source import Fault, NoResults, Records, Source
from reliability.imports.formats.tool_runs import ToolRun
from reliability.imports.formats.xml_stream import NotXml
from reliability.imports.options import ImportOptions
from selfmodel_common.errors import InvalidRequest, TooLarge
from selfmodel_common.names import digest, fitted
from selfmodel_common.shared.packing import ENDINGS, NAMED
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import counted, one_line

MAX_FILES = 20_000
_DEEPEST = 2  # Zips within zips.
_NAMES_SHOWN = 5
_REPORTS = {".eval", ".trx"}
_REPORTS_NAME = re.compile(r"result|report|[jnx]unit|^tests?[-.]", re.IGNORECASE)
_REPORTS_START = re.compile(
    rb"<(?:testsuite|testcase|test-run|test-results|assemblies|TestRun)"
    rb'|"(?:evalId|eval_id|promptIdx|is_resolved|trial_name|n_total_trials|total_instances|resolved|num_trials|traj)"'
    rb'|"success"'
)
_VERDICT = re.compile(rb'"(?:success|passed|pass|correct|resolved)"\s*:\s*(?:true|false)')


class Within(NamedTuple):
    """Where a file is in its upload."""

    allowance: Allowance
    name: str = ""
    beside: Callable[[str], object] = lambda name: None
    depth: int = 0


Recognise = Callable[[IO[bytes], ImportOptions, Within], Source]


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Make a refusal say which of a zip's files it is about."""
    try:
        yield
    except InvalidRequest as error:
        if not name or error.message.startswith(name):
            raise
        raise type(error)(f"{name}: {error.message}", field=error.field) from error


class _Part(Source):
    def __init__(self, name: str, source: Source) -> None:
        self.name, self.source = name, source
        self.format, self.encoding, self.results = source.format, source.encoding, source.results
        self.tool = source if isinstance(source, ToolRun) else None
        self.elsewhere: set[object] = set()  # Its rows that another file has too.

    @property
    def is_from_tool(self) -> bool:
        return self.source.is_from_tool

    def records(self) -> Records:
        with naming(self.name), refusing_damage(), closing(self.source.records()) as records:
            for record in records:
                if not (self.tool and record.fields[self.tool.same_by] in self.elsewhere):
                    yield record._replace(place=f"{self.name}, {record.place[:1].lower()}{record.place[1:]}")


class Bundle(Source):
    def __init__(self, file: IO[bytes], options: ImportOptions, within: Within, recognise: Recognise) -> None:
        self.options, self.within, self.recognise = options, within, recognise
        self.found: list[_Part] = []
        self.maybe: list[_Part] = []  # Tables that count only if nothing is more surely a result.
        self.broken: list[Fault] = []
        self.passed_over: list[str] = []
        self.refusals: list[InvalidRequest] = []
        self.unclear = ""  # A file that was passed over, although it seems to have a result.
        with refusing_damage():
            self.archive = ZipFile(file)  # It stays open, since the parts are read later.
            self._read_members()
        if any(part.is_from_tool for part in self.found):
            self.passed_over[:0] = [part.name for part in self.maybe]
        elif self.unclear and (self.found or self.maybe):  # It may be the one failure among files of one outcome each.
            question = f"{self.unclear}: which list has the results? If each file is one outcome, answer “.”."
            raise InvalidRequest(question, field="rows")
        else:
            self.found += self.maybe
        if not self.found and within.depth == 0:
            raise self.refusals[0] if self.refusals else InvalidRequest(f"No results were found. {self._left_out()}")
        if within.depth == 0:  # An inner zip's files are parts of the outer one.
            self._join()

    @property
    def is_from_tool(self) -> bool:
        return all(part.is_from_tool for part in self.parts)

    def records(self) -> Records:
        for part in self.parts:
            yield from part.records()

    def _read_members(self) -> None:
        members = [each for each in self.archive.infolist() if not each.is_dir() and not _is_litter(each)]
        owned: set[PurePosixPath] = set()
        copies = _copies(set(map(_path, members)))
        for member in sorted(members, key=lambda each: (len(_path(each).parts), each.filename)):
            path = _path(member)
            is_candidate = path.suffix.lower() in ENDINGS and owned.isdisjoint(path.parent.parents)
            if member.comment != NAMED and (not is_candidate or path in copies):
                self.passed_over.append(self._name(member))
                continue
            source = self._read(member)
            if isinstance(source, ToolRun) and source.owns_subfolders and path.stem in ("result", "results"):
                owned.add(path.parent)

    def _name(self, member: ZipInfo) -> str:
        return fitted(masked(one_line(str(self.within.name / _path(member))), 2000), 200)

    def _read(self, member: ZipInfo) -> Source | None:
        name = self._name(member)
        with naming(name):
            self.within.allowance.take([member])
            with self.archive.open(member) as file:
                head = file.read(64 * 1024)
        source = None
        try:
            with naming(name):
                source = self._add(member, name, is_zip=head.startswith(b"PK"))
        except InvalidRequest as error:
            if member.comment == NAMED:
                raise
            if _is_broken_report(_path(member), head, error):
                self.broken.append(Fault(f"A report could not be read. {error.message}"))
                self.refusals.insert(0, error)
            else:
                self.passed_over.insert(0, name)
                self.refusals += [error] if error.field or isinstance(error, NoResults) else []
        if self.passed_over[:1] == [name] and _VERDICT.search(head):
            self.unclear = name
        return source

    def _add(self, member: ZipInfo, name: str, *, is_zip: bool) -> Source:
        if len(self.found) + len(self.maybe) >= MAX_FILES:
            raise TooLarge(f"A zip can have {MAX_FILES:,} files of results at most.")
        if is_zip and self.within.depth >= _DEEPEST:
            raise InvalidRequest("This zip is inside too many others. Unpack it first.")
        # A zip is read out of order, and each step back in a packed file would unpack it from its start.
        file = io.BytesIO(self.archive.read(member)) if is_zip else self.archive.open(member)
        within = Within(self.within.allowance, name, partial(self._beside, member), self.within.depth + 1)
        source = self.recognise(file, self.options, within)
        if isinstance(source, Bundle):
            if member.comment == NAMED and not source.found:
                raise source.refusals[0] if source.refusals else InvalidRequest("No results were found in it.")
            self.found += source.found
            self.broken += source.broken
            self.passed_over += source.passed_over
        elif source.is_from_tool or member.comment == NAMED:
            self.found.append(_Part(name, source))
        else:
            self._add_table(_Part(name, source))
        return source

    def _add_table(self, part: _Part) -> None:
        with closing(part.source.records()) as records:
            first, second = next(records, None), next(records, None)
        columns = list(first.cells) if first else []
        fields, names = set(map(field_named, columns)), set(map(bare, columns))
        chosen = self.options.columns.get("success", "")
        has_chosen = chosen and names & {bare(chosen), bare(chosen.partition(".")[0])}
        usual = set(USUAL_NAMES["success"]) - (set() if second else {"status", "ok"})  # These may be a tool's state.
        if {"domain", "success"} <= fields or has_chosen:
            self.found.append(part)
        elif not chosen and ("success" in fields or names & usual):
            self.maybe.append(part)
        else:
            self.passed_over.insert(0, part.name)

    def _beside(self, member: ZipInfo, name: str) -> object:
        with suppress(KeyError, InvalidRequest):  # If it is broken, that is said when its own turn comes.
            other = self.archive.getinfo(member.filename.removesuffix(_path(member).name) + name)
            self.within.allowance.take([other])
            with self.archive.open(other) as file, json_in(file, "utf-8") as stream:
                return stream.outline()
        return None

    def _join(self) -> None:
        kept = _latest_of_each_series(sorted(self.found, key=lambda part: part.name))
        self.parts = parts = _without_repeats(kept)
        runs = list(dict.fromkeys(part.source.run for part in parts or kept))
        if len(runs) == 1 and (runs[0] or len(parts) == 1):  # One table is read as if it were not in a zip.
            self.run = runs[0]
        else:
            sums = [each.CRC for each in self.archive.infolist()] if "" in runs else []
            self.run = f"{counted(len(parts), 'file')} {digest(f'{runs} {sums}')[:8]}"
        for part in parts:
            part.run = self.run
        formats = ", ".join(dict.fromkeys(part.format for part in parts))
        self.format = fitted(f"{counted(len(parts), 'file')}: {formats}", 200)
        self.encoding = next((part.encoding for part in parts if part.encoding == "cp1252"), "")
        self.remarks = _shortened([f"{part.name}: {each}" for part in kept for each in part.source.remarks])
        if repeats := len(self.found) - len(kept) + sum(bool(part.elsewhere) for part in set(kept) - set(parts)):
            self.remarks.append(f"Not counted twice: {counted(repeats, 'file')} whose results another file has.")
        if self.passed_over:
            self.remarks.append(self._left_out())
        # Every tool's file has been read to its end, so its faults are known.
        self.faults = self.broken + [
            fault._replace(text=f"{part.name}: {fault.text}") for part in kept for fault in part.source.faults
        ]

    def _left_out(self) -> str:
        names = ", ".join(self.passed_over[:_NAMES_SHOWN] + ["and more"] * (len(self.passed_over) > _NAMES_SHOWN))
        return f"Passed over {counted(len(self.passed_over), 'other file')}: {names}." if names else "The zip is empty."


def _path(member: ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))  # Some Windows programs write their own separator.


def _is_litter(member: ZipInfo) -> bool:
    return _path(member).name.startswith(("._", ".DS_Store", "~$"))


def _copies(paths: set[PurePosixPath]) -> set[PurePosixPath]:
    """Return the files in which Ant and TestNG say again what the `TEST-*.xml` files say."""
    reports = {path for path in paths if path.match("TEST-*.xml")}
    copies = {path for path in paths if reports and path.name == "TESTS-TestSuites.xml"}
    for folder in (path.parent for path in paths if path.name == "testng-results.xml"):
        own = {path for path in reports if path.parent == folder}
        own = own or {path for path in reports if path.parent == folder / "junitreports"}
        copies |= {path for path in paths - own if own and path.parent.parent == folder and path.suffix == ".xml"}
    return copies


def _is_broken_report(path: PurePosixPath, head: bytes, error: InvalidRequest) -> bool:
    if isinstance(error, NoResults) or error.field == "rows":
        return False
    if path.suffix.lower() in _REPORTS or not head.strip() or _REPORTS_START.search(head.replace(b"\0", b"")):
        return True
    is_other_xml = path.suffix.lower() == ".xml" and not isinstance(error, NotXml) and b">" in head
    return bool(_REPORTS_NAME.search(path.name)) and not is_other_xml


def _latest_of_each_series(parts: list[_Part]) -> list[_Part]:
    staged = sorted((part.tool.stage, n, part.tool.series) for n, part in enumerate(parts) if part.tool)
    latest = {series: n for _, n, series in staged if series}
    return [part for n, part in enumerate(parts) if not part.tool or latest.get(part.tool.series, n) == n]


def _without_repeats(parts: list[_Part]) -> list[_Part]:
    """Return the parts that have rows of their own. A summary and its trials' files say the same things."""
    seen: dict[str, set[object]] = {part.format: set() for part in parts}
    empty = set()
    for part in sorted(parts, key=lambda part: bool(part.tool and part.tool.fills_in)):
        if not part.is_from_tool:
            continue
        fills_in, same_by = (part.tool.fills_in, part.tool.same_by) if part.tool else (False, "id")
        if fills_in:
            part.elsewhere = seen[part.format]
        keys = {record.fields.get(same_by) for record in part.records()}
        if not keys:
            empty.add(part)
        elif part.tool and not fills_in:
            seen[part.format] |= keys
    return [part for part in parts if part not in empty]


def _shortened(remarks: list[str]) -> list[str]:
    more = len(remarks) - _NAMES_SHOWN
    return remarks[:_NAMES_SHOWN] + [f"{counted(more, 'more remark')} about single files."] * (more > 0)
