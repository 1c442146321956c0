import pytest
from hypothesis import given
from hypothesis import strategies as st
from selfmodel_client import masking as client

from selfmodel_common.api import web_address
from selfmodel_common.shared import secret_shapes as server
from tests.secret_cases import ORDINARY, PW, SECRETS

both = pytest.mark.parametrize("side", [client, server], ids=["client", "server"])
texts = st.sampled_from([text for text, _ in SECRETS] + ORDINARY)


@both
def test_what_is_labelled_or_shaped_like_a_secret_is_masked(side):
    assert [text for text, secret in SECRETS if secret in side.mask(text) or "[masked]" not in side.mask(text)] == []


@both
def test_ordinary_lessons_are_left_alone(side):
    assert [text for text in ORDINARY if side.mask(text) != text] == []


def test_the_words_around_a_secret_stay():
    text = "postgres://app:{0}@db/prod?password={0}&ssl=1 with 'Authorization: {0}' failed"
    assert server.mask(text.format(PW)) == text.format("[masked]")


def test_masking_again_changes_nothing():
    once = [server.mask(text) for text, _ in SECRETS]
    assert list(map(server.mask, once)) == once


@given(st.lists(texts, max_size=4), st.sampled_from([" ", "\n", ", "]))
def test_a_lesson_that_the_client_sends_keeps_its_text(parts, between):
    sent = client.safe_line(between.join(parts), 2000)
    assert server.mask(sent) == sent


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        (f"https://app:{PW}@ci.example/run?n=1&token={PW}", "https://ci.example/run?n=1&token=[masked]"),
        (f"https://me@corp.example:{PW}@ci.example", "https://ci.example"),
        (f"https://{PW}@ci.example/", "https://ci.example/"),
        (f"https://token={PW}/a", None),
        ("https://me@ci.example/a@b", None),
        ("http://vault-secret:8200", None),
        ("http://[::1]:8000/?key=name", None),
    ],
)
def test_a_url_stays_an_address(url, kept):
    assert web_address(server.mask_url(url)) == (kept or url)
