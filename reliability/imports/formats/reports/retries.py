"""Telling the retries of one test from different tests of one name."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from reliability.imports.formats.reports.cases import Case, Repeats, Result, Suite
from selfmodel_common.shared.text import one_line


class _Names:
    """The cases of each name, by their numbers. A report may have a million names, and few come twice."""

    def __init__(self) -> None:
        self.first: dict[int, int] = {}
        self.repeated: dict[int, list[int]] = {}
        self.repeats = Repeats.OTHER_TESTS

    def add(self, number: int, case: Case) -> None:
        key, self.repeats = hash(one_line(case.task)), case.repeats
        if (first := self.first.setdefault(key, number)) != number:
            self.repeated.setdefault(key, [first]).append(number)


class Retries:
    def __init__(self) -> None:
        self.replaced: set[int] = set()  # The cases that a later try replaces.
        self.places: dict[int, int] = {}  # For the second and later tests of a name, which one each is.
        self._results = bytearray()
        self._open: dict[Suite | None, _Names] = defaultdict(_Names)
        self._crashes: set[tuple[Suite, str]] = set()

    @property
    def cases(self) -> int:
        return len(self._results)

    def add(self, case: Case) -> bool:
        """Note the next case. Return False if it only tells again of a suite's crash."""
        number = self.cases
        self._results.append(case.result)
        if not case.is_crash:
            self._open[None if case.repeats is Repeats.OTHER_TESTS else case.suite].add(number, case)
        elif (case.suite, case.task) in self._crashes:
            self.replaced.add(number)
        else:
            self._crashes.add((case.suite, case.task))
        return number not in self.replaced

    def close(self, suite: Suite) -> None:
        for scope in [suite] if suite.parent else [suite, None]:
            names = self._open.pop(scope, None)
            if names and names.repeated:
                repeats = self._meaning(names, suite) if scope else Repeats.OTHER_TESTS
                for numbers in names.repeated.values():
                    tests = list(self._last_tries(numbers, repeats))
                    self.replaced.update(set(numbers).difference(tests))
                    self.places.update({number: place for place, number in enumerate(tests[1:], 2)})

    def _meaning(self, names: _Names, suite: Suite) -> Repeats:
        if suite.said["tests"] == len(names.first):  # The suite itself counts each name once.
            return Repeats.RETRIES
        if names.repeats is Repeats.RETRIES_OR_ROUNDS and len(names.repeated) == len(names.first):
            passes = (sum(self._results[n] == Result.PASSED for n in each) for each in names.repeated.values())
            if max(passes) > 1:
                return Repeats.OTHER_TESTS
        return names.repeats

    def _last_tries(self, numbers: list[int], repeats: Repeats) -> Iterator[int]:
        for number, following in pairwise(numbers):
            has_failed = self._results[number] == Result.FAILED
            if has_failed and self._results[following] not in (Result.PASSED, Result.FAILED):
                yield number  # A skip mends nothing.
            elif repeats is Repeats.OTHER_TESTS or not (has_failed or repeats is Repeats.RETRIES):
                yield number
        yield numbers[-1]
