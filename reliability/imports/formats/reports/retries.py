"""Telling the retries of one test from different tests of one name."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

from reliability.imports.formats.reports.cases import Case, Repeats, Result, Suite
from selfmodel_common.shared.text import one_line


class _Names:
    """The names of some cases, kept as hashes, since a report may have millions."""

    def __init__(self) -> None:
        self.keys, self.numbers, self.repeats = array("q"), array("q"), Repeats.OTHER_TESTS

    def add(self, number: int, case: Case) -> None:
        self.keys.append(hash(one_line(case.task)))
        self.numbers.append(number)
        self.repeats = case.repeats

    def repeated(self) -> list[list[int]]:
        """Return the numbers of the cases of each name that comes more than once."""
        found: dict[int, list[int]] = {key: [] for key, after in pairwise(sorted(self.keys)) if key == after}
        for key, number in zip(self.keys, self.numbers, strict=True):
            if key in found:
                found[key].append(number)
        return list(found.values())


class Retries:
    def __init__(self) -> None:
        self.replaced: set[int] = set()  # The cases that a later try replaces.
        self.places: dict[int, int] = {}  # For the second and later tests of a name, which one each is.
        self.in_doubt: set[int] = set()  # The passes that replace a failure, which may have been another test's.
        self._results, self._is_unknown = bytearray(), bytearray()
        self._open: dict[Suite | None, _Names] = defaultdict(_Names)
        self._crashes: dict[tuple[Suite, str], int] = {}

    @property
    def cases(self) -> int:
        return len(self._results)

    def add(self, case: Case) -> bool:
        """Note the next case. Return False if it only tells again of a suite's crash, or mends it."""
        number = self.cases
        self._results.append(case.result)
        self._is_unknown.append(case.repeats is Repeats.UNKNOWN)
        if not case.is_crash:
            self._open[None if case.repeats is Repeats.OTHER_TESTS else case.suite].add(number, case)
        elif case.result is Result.PASSED:
            self.replaced |= {number, self._crashes.pop((case.suite, case.task), number)}
        elif self._crashes.setdefault((case.suite, case.task), number) != number:
            self.replaced.add(number)
        return number not in self.replaced

    def close(self, suite: Suite) -> None:
        for scope in [suite] if suite.parent else [suite, None]:
            if (names := self._open.pop(scope, None)) and (repeated := names.repeated()):
                repeats = self._meaning(names, repeated, suite) if scope else Repeats.OTHER_TESTS
                for numbers in repeated:
                    tests = list(self._last_tries(numbers, repeats))
                    self.replaced.update(set(numbers).difference(tests))
                    # TestNG lists a try that it repeats as skipped, and the last try must keep the test's name.
                    ran = [number for number in tests if self._results[number] != Result.SKIPPED]
                    self.places.update({number: place for place, number in enumerate(ran[1:], 2)})
                if repeats is not Repeats.RETRIES and not self._counts_only_last_failures(names, suite):
                    self.in_doubt.update(self._passes_in_doubt(repeated))

    def _counts_only_last_failures(self, names: _Names, suite: Suite) -> bool:
        left = sum(self._results[number] == Result.FAILED for number in names.numbers if number not in self.replaced)
        return "failures" in suite.said and suite.said["failures"] + suite.said["errors"] == left

    def _passes_in_doubt(self, repeated: list[list[int]]) -> Iterator[int]:
        for before, number in chain.from_iterable(map(pairwise, repeated)):
            if before in self.replaced and self._results[number] == Result.PASSED and self._is_unknown[number]:
                yield number

    def _meaning(self, names: _Names, repeated: list[list[int]], suite: Suite) -> Repeats:
        single = len(names.keys) - sum(map(len, repeated))
        if suite.said["tests"] == single + len(repeated):  # The suite itself counts each name once.
            return Repeats.RETRIES
        passes = max(sum(self._results[number] == Result.PASSED for number in each) for each in repeated)
        is_in_rounds = names.repeats is Repeats.RETRIES_OR_ROUNDS and not single and passes > 1
        return Repeats.OTHER_TESTS if is_in_rounds else names.repeats

    def _last_tries(self, numbers: list[int], repeats: Repeats) -> Iterator[int]:
        results = bytes(self._results[number] for number in numbers)
        fails_after_a_pass = Result.FAILED in results.partition(bytes([Result.PASSED]))[2]
        if fails_after_a_pass and repeats in (Repeats.RETRIES_OF_FAILURES, Repeats.UNKNOWN):
            repeats = Repeats.OTHER_TESTS  # Nothing is tried again after a pass. These may be the rows of one table.
        for number, following in pairwise(numbers):
            if self._results[number] == Result.FAILED:
                has_run_again = self._results[following] in (Result.PASSED, Result.FAILED)
                is_replaced = has_run_again and repeats is not Repeats.OTHER_TESTS
            else:
                is_replaced = repeats is Repeats.RETRIES
            if not is_replaced:
                yield number
        yield numbers[-1]
