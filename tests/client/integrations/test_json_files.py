import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selfmodel_client.integrations.json_files import changed

NAMES = st.sampled_from(["a", "b", "é 🙂"])
VALUES = st.recursive(
    st.sampled_from([None, True, 2, -1.5, "", 'x\n"', "🙂"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=8,
)
OBJECTS = st.dictionaries(NAMES, VALUES, min_size=1)


def becomes(wanted):
    return lambda content: (content.clear(), content.update(wanted))


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(OBJECTS, OBJECTS, st.sampled_from([None, 2]))
def test_any_change_gives_strict_json_that_holds_it(before, after, indent):
    text = json.dumps(before, indent=indent, ensure_ascii=False)
    assert json.loads(changed(Path("x"), text, becomes(after), strict=True)) == after


def test_a_new_entry_follows_the_files_own_layout_and_leaves_its_comments_in_place():
    text = "{\n\ta: 1, // One\n\tb: 2 // Two\n}\n"
    assert changed(Path("x"), text, becomes({"a": 1, "b": 2, "c": [3]}), strict=False) == (
        '{\n\ta: 1, // One\n\tb: 2, // Two\n\t"c": [\n\t\t3\n\t]\n}\n'
    )


def test_a_comment_is_refused_where_the_program_would_refuse_it():
    with pytest.raises(ValueError, match="line 1"):
        changed(Path("x"), "// Mine\n{}", becomes({"a": 1}), strict=True)
