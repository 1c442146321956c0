"""A pytest suite with every kind of result. BROKEN says how many of the sums fail."""

import os

import pytest


@pytest.mark.parametrize("number", range(20))
def test_sum(number):
    assert number >= int(os.environ["BROKEN"]), "expected the secret answer"


def test_without_its_fixture(absent):
    raise AssertionError


@pytest.mark.skip
def test_skipped():
    raise AssertionError


@pytest.mark.xfail
def test_known_to_fail():
    raise AssertionError


class TestGroup:
    def test_é(self):
        assert "é".upper() == "É"
