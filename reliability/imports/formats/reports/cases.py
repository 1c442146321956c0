"""What the reader of each kind of test report yields."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from reliability.imports.formats.source import Cells, Fault
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import one_line

KEPT_OF_A_TEXT = 10_000  # How many characters of a failure's text are kept.
MAX_PROPERTIES = 100


class Result(IntEnum):
    """Of two words about one test, the later in this list counts."""

    PASSED = auto()
    UNKNOWN = auto()
    SKIPPED = auto()
    FAILED = auto()


_WORDS = {
    Result.PASSED: "pass passed success successful succeeded ok true run completed done executed flaky warning"
    " passedbutrunaborted",
    Result.SKIPPED: "skip skipped disabled ignored untested notrun notexecuted notrunnable suppressed pending todo"
    " inconclusive undefined explicit filtered excluded blocked xfail",
    Result.FAILED: "fail failed failure failedchild false error errored broken timeout timedout aborted cancelled"
    " canceled interrupted panicked crashed",
}
_RESULTS = {word: result for result, words in _WORDS.items() for word in words.split()}


@lru_cache(maxsize=256)
def result_named(word: str) -> Result:
    return _RESULTS.get("".join(filter(str.isalpha, word.lower())), Result.UNKNOWN)


class Repeats(Enum):
    """What it means when a suite lists a name again."""

    OTHER_TESTS = auto()
    RETRIES = auto()
    RETRIES_OF_FAILURES = auto()  # After a pass, it is another test.
    UNKNOWN = auto()  # The same, but only the totals can show that a failure was tried again.
    RETRIES_OR_ROUNDS = auto()  # As RETRIES_OF_FAILURES, unless the whole suite ran several times.


@dataclass(eq=False)
class Suite:
    """A group of tests, or the whole report. It is yielded after all that it holds."""

    name: str
    parent: "Suite | None"
    # Both count "tests", "failures" and "skipped". `said` also has "errors", and `listed` has "failed" tests.
    said: Counter[str] = field(default_factory=Counter)
    listed: Counter[str] = field(default_factory=Counter)
    counts_tests: bool = True  # False if its total is of something else, such as assertions.
    has_failed: bool = False  # By its own account.
    has_crashed: bool = False
    message: str = ""
    todos: int = 0  # How many of its tests look like passes, and never ran.
    instant: list[int] = field(default_factory=list)  # The numbers of the tests that those are among.

    def read_totals(self, attributes: Mapping[str, str], names: Mapping[str, str]) -> None:
        for name, kind in names.items():
            if (count := attributes.get(name, "").strip()).isdecimal() and len(count) < 10:
                self.said[kind] += int(count)

    def count(self, result: Result, *, failures: int = 0, skips: int = 0, retries: int = 0) -> None:
        """Count a test as generously as any runner does: some count each of its failures, skips and retries."""
        self.listed["tests"] += 1 + retries
        if failures or skips or retries or result != Result.PASSED:
            self.listed["failed"] += result == Result.FAILED
            self.listed["failures"] += max(failures, result == Result.FAILED) + retries
            self.listed["skipped"] += max(skips, result == Result.SKIPPED)


class Case(NamedTuple):
    line: int
    cells: Cells  # Its attributes, with `time`, `message`, `detail`, `properties`, and its suites' under `suite`.
    suite: Suite
    domain: str
    task: str
    result: Result
    repeats: Repeats = Repeats.OTHER_TESTS
    is_crash: bool = False  # True if it stands for the suite that its task names. If it passed, a retry mended that.


Parts = Iterator[Case | Suite | Fault]


def fault(suite: str, what: str, message: str = "", *, failed: bool) -> Fault:
    name = masked(one_line(suite), 255)
    why = masked(one_line(message.strip().partition("\n")[0][:2000]), 200).rstrip(".:")
    return Fault(f"{f'“{name}”' if name else 'The report'} {what}{f': {why}' if why else ''}.", failed, name)


def crash(suite: str, message: str) -> Fault:
    return fault(
        suite, "failed outside its tests" if suite else "has a failure outside its tests", message, failed=True
    )
