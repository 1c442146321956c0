"""Checking a suite against its own totals.

Runners count in many ways, so only what a suite counts and does not list is a fault. Listing more loses nothing.
"""

from collections import Counter

from reliability.imports.formats.reports.cases import Suite, crash, fault
from reliability.imports.formats.source import Fault
from selfmodel_common.shared.text import counted


def close_suite(suite: Suite) -> Fault | None:
    """Return the suite's fault, if any, and add its tests to its parent's, so that no fault is found twice."""
    found = _fault_of(suite)
    if suite.parent:
        accounted = suite.listed | suite.said | Counter(tests=1)  # Some runners count an empty suite as a test.
        accounted["failures"] = max(suite.listed["failures"], suite.said["failures"] + suite.said["errors"])
        if not suite.counts_tests:  # Those that it does not list may be the parent's skipped tests.
            accounted["skipped"] += accounted["tests"] - suite.listed["tests"]
        if found and found.failed:
            accounted |= Counter(failed=1, failures=1)
        suite.parent.listed.update(accounted)
    return found


def _fault_of(suite: Suite) -> Fault | None:
    name, said, listed = suite.name, suite.said, suite.listed
    if suite.has_crashed:
        return crash(name, suite.message)
    # Some runners give each failure under both names.
    failures = said["failures"] + (0 if said["errors"] == said["failures"] == listed["failures"] else said["errors"])
    if failures > listed["failures"]:
        return fault(name, f"counts {counted(failures, 'failure')}, but lists {listed['failures']:,}", failed=True)
    if suite.has_failed and not listed["failed"]:
        return crash(name, suite.message)
    if not suite.counts_tests:
        return None
    unlisted_skips = max(0, said["skipped"] - listed["skipped"])
    if said["tests"] - unlisted_skips > listed["tests"]:
        return fault(name, f"counts {counted(said['tests'], 'test')}, but lists {listed['tests']:,}", failed=False)
    if unlisted_skips and said["tests"] == listed["tests"]:
        skipped = counted(said["skipped"], "skipped test")
        return fault(name, f"counts {skipped}, but marks {listed['skipped']:,}", failed=False)
    return None
