"""Reading JUnit XML, as pytest and most other test runners write it."""

import hashlib
from collections.abc import Iterator
from typing import IO, Any

from reliability.imports.formats.source import Record, Records, Source, text_at, tool_fields
from reliability.imports.formats.xml_stream import End, Start, xml_events
from selfmodel_common.decoding import as_text
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import digest, fitted
from selfmodel_common.shared.text import counted, one_line, shorten

_FAULTS = ("failure", "error")
_KEPT_OF_A_FAULT = 10_000  # How many characters are kept, from the end of a fault's text.
_RESERVED_KEYS = {"message", "detail", "skipped"}


class JunitReport(Source):
    format = "JUnit XML"

    def __init__(self, file: IO[bytes], encoding: str, chosen_run: str) -> None:
        self.file, self.encoding, self.has_suite_fault = file, encoding, False
        whole, suite, skipped = hashlib.blake2b(digest_size=12), dict[str, str](), 0
        for _, case in self._cases():
            whole.update(ascii(case).encode())
            suite, skipped = suite or case["suite"], skipped + _is_skipped(case)
        # A report has no ids, so its content identifies it. Two builds may give equal reports if there is no timestamp
        # either, and then the run's name tells them apart.
        self.id = whole.hexdigest() + ("" if suite.get("timestamp") else digest(chosen_run)[:8])
        self.run = fitted(f"{suite.get('name', 'tests')} {suite.get('timestamp', '')[:16]} {self.id[:6]}", 255)
        self.remarks = [f"Left out: {counted(skipped, 'skipped test')}."] if skipped else []
        if self.has_suite_fault:
            self.remarks = [*self.remarks, "A suite failed outside its tests, so some of them may be missing."]

    def records(self) -> Records:
        for number, (line, case) in enumerate(self._cases()):
            if _is_skipped(case):
                continue
            suite, group, detail = case["suite"], case.get("classname", ""), case.get("detail", "")
            fields = tool_fields(
                domain=group.strip() or suite.get("name", "").strip() or "tests",
                task="::".join(filter(None, [group, case.get("name")])),
                failure=case.get("message") or detail,
                detail=detail,
                model=text_at(case, "properties", "model"),
            ) | {
                "id": f"junit-{self.id}-{number}",
                "success": "message" not in case,
                "occurredAt": suite.get("timestamp"),
                "seconds": case.get("time"),
                "host": fitted(suite.get("hostname", ""), 255),
            }
            yield Record(f"Test {number + 1}" + (f" (line {line})" if line > 1 else ""), case, fields)

    def _cases(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each test's line and a dict that describes the test.

        The dict has the test's attributes, its suite's, the properties of both, and a fault's `message` and `detail`.
        """
        scopes: list[dict[str, Any]] = []  # The open suites, and then the open test.
        line, in_test, in_fault = 0, False, False
        with as_text(self.file, self.encoding) as text:
            for event in xml_events(text):
                match event:
                    case Start("testsuites" | "testsuite", attributes):
                        outer = scopes[-1] if scopes else {"suite": {}, "properties": {}}
                        scopes.append({"suite": outer["suite"] | attributes, "properties": dict(outer["properties"])})
                    case Start(tag) if not scopes:
                        raise InvalidRequest(f"This XML is no JUnit report: it starts with <{shorten(tag, 40)}>.")
                    case Start("testcase", attributes, line):
                        in_test = True
                        own = {name: value for name, value in attributes.items() if name not in _RESERVED_KEYS}
                        scopes.append(
                            own | {"suite": scopes[-1]["suite"], "properties": dict(scopes[-1]["properties"])}
                        )
                    case Start("property", attributes) if len(scopes[-1]["properties"]) < 100:
                        scopes[-1]["properties"][one_line(attributes.get("name", ""))] = attributes.get("value", "")
                    case Start("skipped"):
                        scopes[-1]["skipped"] = True
                    case Start(tag) if tag in _FAULTS and not in_test:
                        self.has_suite_fault = True
                    case Start(tag, attributes) if tag in _FAULTS and "message" not in scopes[-1]:
                        scopes[-1] |= {"message": attributes.get("message", ""), "detail": ""}
                        in_fault = True
                    case str() if in_fault:
                        scopes[-1]["detail"] = (scopes[-1].get("detail", "") + event)[-_KEPT_OF_A_FAULT:]
                    case End(tag) if tag in _FAULTS:
                        in_fault = False
                    case End("testcase"):
                        in_test = False
                        yield line, scopes.pop()
                    case End("testsuites" | "testsuite"):
                        scopes.pop()


def _is_skipped(case: dict[str, Any]) -> bool:
    # GoogleTest marks a disabled test with an attribute alone.
    return "message" not in case and ("skipped" in case or case.get("status") == "notrun")
