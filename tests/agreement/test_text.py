import pytest
from hypothesis import given
from hypothesis import strategies as st
from selfmodel_client import text as client_text
from selfmodel_client.capabilities import need_key
from selfmodel_client.shared import markdown as client_markdown

from inventory.capabilities import capability_key
from selfmodel_common.shared import markdown as server_markdown
from selfmodel_common.shared import text as server_text

both = pytest.mark.parametrize("side", [client_text, server_text], ids=["client", "server"])
awkward = st.text(st.sampled_from("aA ßİéeı\u0301\u200b\x1b[m\0\t\r\n\x85#>|-*1.:`"), max_size=12) | st.text(
    max_size=12
)


@both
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
def test_two_spellings_of_a_name_fold_alike(side, one, other):
    assert side.fold(one) == side.fold(other) != side.fold(f"{other}s")


@given(awkward)
def test_any_text_is_cleaned_folded_and_escaped_alike(text):
    assert client_text.clean(text) == server_text.clean(text)
    assert client_text.fold(text) == server_text.fold(text)
    assert client_markdown.line_start(text) == server_markdown.line_start(text)
    assert client_markdown.cell(text) == server_markdown.cell(text)


@pytest.mark.parametrize(
    "need", ["jq", "binary:JQ", "Skill : PDF", "tool:mcp:search", "skill:", "docker compose", "a:b"]
)
def test_a_need_names_the_same_capability(need):
    assert server_text.digest(need_key(need)) == capability_key(need)
