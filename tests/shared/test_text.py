import pytest
from selfmodel_client.shared.text import fold


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("FFmpeg", "ffmpeg"),
        (" build\u00a0 01\n", "build 01"),
        ("Straße", "STRASSE"),
        ("cafe\u0301", "CAFÉ"),
        ("\x1b[31mred\x1b[0m", "red"),
        ("\ufeffzero\u200bwidth\0", "zerowidth"),
    ],
)
def test_two_spellings_of_a_name_fold_alike(one, other):
    assert fold(one) == fold(other) != fold(f"{other}s")
