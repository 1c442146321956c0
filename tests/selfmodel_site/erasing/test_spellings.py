import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reliability.models import decode_labels, encode_labels
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared import markdown
from selfmodel_common.shared.text import one_line, shorten
from selfmodel_site.erasing.spellings import Unwanted

ESCAPES = [
    str,
    str.upper,
    str.casefold,
    quote,
    quote_plus,
    html.escape,
    markdown.literal,
    lambda text: quote(quote(text)),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    lambda text: text.replace(" ", "\r\n  "),
]


@given(st.text("aZ9nu äß失🙂\\\"'&<%+_*/.=", min_size=4, max_size=12), st.sampled_from(ESCAPES))
def test_a_text_is_found_however_it_is_escaped(middle, escape):
    text = one_line(f"Q{middle}W")
    assume(len(text) >= 6)
    assert Unwanted(text).erased(f"({escape(text)})") == "([erased])"


@pytest.mark.parametrize(
    ("stored", "erased"),
    [
        (shorten(f"{'a ' * 20}hunter2 failed", 45), f"{'a ' * 20}[erased]…"),
        ("on the hunt…", "on the hunt…"),
        (f"{'a ' * 20}manhunt…", f"{'a ' * 20}manhunt…"),
        ("the hunter hunts…", "the hunter hunts…"),
        ("hunter2hunter2, hunter3", "[erased][erased], hunter3"),
        ("a hu…", "a hu…"),
    ],
)
def test_only_the_text_or_its_shortened_start_goes(stored, erased):
    assert Unwanted("hunter2\n").erased(stored) == erased


@pytest.mark.parametrize(
    ("text", "stored", "erased"),
    [
        ("Ingrid Svensson", "hung at Installing…", "hung at Installing…"),
        ("Installing Acme", "hung at Installing…", "hung at Installing…"),
        ("Ingrid Svensson", "ask Ingrid Sv…", "ask [erased]…"),
        ("Acme", "ACME's acme_db, Acmeville, Pacme, acme2", "[erased]'s [erased]_db, Acmeville, Pacme, acme2"),
        ("Acme", "联系Acme公司 a%20Acme a\\nAcme Acme\u0301", "联系[erased]公司 a%20[erased] a\\n[erased] Acme\u0301"),
        ("王小明", "客户王小明说 id王小明x", "客户[erased]说 id[erased]x"),
        ("김철수", "김철수가", "[erased]가"),
        ("Анна", "Анна, Жанна", "[erased], Жанна"),
        ("राम", "राम रामायण", "[erased] रामायण"),
        ("José", "Jose\u0301 Josée", "[erased] Josée"),
    ],
)
def test_no_other_word_is_touched(text, stored, erased):
    assert Unwanted(text).erased(stored) == erased


def test_the_text_is_not_found_again_in_its_mark():
    unwanted = Unwanted("ed]xyz")
    assert unwanted.erased(unwanted.erased("ed]xyzxyz")) == "[erased]xyz"


@pytest.mark.parametrize(
    "text", ["", " a \n", "--", "run", "rate", "new", "x" * 10_001, "Erased", "capability", "not listed", "binary:"]
)
def test_a_text_that_is_too_short_or_long_or_our_own_is_refused(text):
    with pytest.raises(InvalidRequest):
        Unwanted(text)


@pytest.mark.parametrize("text", ["row", "12"])
def test_the_ids_that_we_made_stay(text):
    made = [f"row-{'a' * 32}-12", "lesson:12"]
    assert Unwanted(text).erased_json([*made, f"a-{text}"]) == [*made, "a-[erased]"]


def test_json_keeps_its_fields_and_times():
    stored = {"summary": "a summary", "labels": {"summary": "x"}, "at": "2026-05-01T00:00:00.123456Z", "n": 123456}
    assert Unwanted("summary").erased_json(stored) == stored | {"summary": "a [erased]", "labels": {"[erased]": "x"}}
    assert Unwanted("123456").erased_json(stored) == stored


@pytest.mark.parametrize(
    ("text", "labels"),
    [("token=abc", {"token": "[erased]", "b": "c"}), ("abc b=c", {"token": "abc", "b": "c"})],
)
def test_labels_stay_labels(text, labels):
    assert decode_labels(Unwanted(text).erased_labels(encode_labels({"token": "abc", "b": "c"}))) == labels


def test_labels_whose_names_become_equal_both_stay():
    lines = Unwanted("hunter2").erased_labels(encode_labels({"hunter2": "a", "[erased]": "b"}))
    assert decode_labels(lines) == {"[erased 2]": "a", "[erased]": "b"}
