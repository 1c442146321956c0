import pytest
from selfmodel_client.text import read_text


@pytest.mark.parametrize(
    "text",
    ["", "é", "a→b", "- 失敗 | 🙂🙂🙂 | ✓✗", "|---|---|\n" * 40 + "naïve", "# coding: cp1252\ncafé", "\x1b[31m ü"],
)
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "file").write_text(text)
    assert read_text(tmp_path / "file") == text
