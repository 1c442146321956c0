import pytest
from selfmodel_client.shared.secret_shapes import mask, mask_url

from selfmodel_common.api import web_address
from tests.secret_cases import ORDINARY, PW, SECRETS


def test_what_is_labelled_or_shaped_like_a_secret_is_masked():
    assert [text for text, secret in SECRETS if secret in mask(text) or "[masked]" not in mask(text)] == []


def test_ordinary_lessons_are_left_alone():
    assert [text for text in ORDINARY if mask(text) != text] == []


def test_the_words_around_a_secret_stay():
    text = "postgres://app:{0}@db/prod?password={0}&ssl=1 with 'Authorization: {0}' failed"
    assert mask(text.format(PW)) == text.format("[masked]")


def test_masking_again_changes_nothing():
    once = [mask(text) for text, _ in SECRETS]
    assert list(map(mask, once)) == once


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
    assert web_address(mask_url(url)) == (kept or url)
