import gzip
import io
import random

import pytest
from selfmodel_client.shared.decoding import encoding_of

TEXT = "- café | “no” menu – €5\r\n- jq | absent\r\n"


def decode(data):
    return data.decode(encoding_of(io.BytesIO(data)))


@pytest.mark.parametrize(
    "text",
    [
        *("", "é", "€5", "a→b", "- 失敗 | 🙂🙂🙂 | ✓✗", "|---|---|\n" * 40 + "naïve", "# coding: cp1252\ncafé"),
        *("\x1b[31m ü", "- a | \x1b[31mb\x1b[0m\n", "- ff\0mpeg | no codec\n", "- café\0 | no menu\n"),
    ],
)
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    "data", [*(TEXT.encode(each) for each in ("utf-8-sig", "utf-16", "cp1252")), f"\ufeff{TEXT}".encode("utf-16-be")]
)
def test_a_file_saved_on_windows_reads_the_same(data):
    assert decode(data) == TEXT


def test_windows_1252_may_have_a_pair_of_letters_that_is_valid_utf_8():
    text = "- „Gruß“ | Größe fehlt"
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_whole_of_a_long_file_decides_wherever_its_chunks_end(encoding):
    text = "a" * (2**21 - 1) + "é"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(bytes(100), id="zeros"),
        pytest.param(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", id="picture"),
        pytest.param(gzip.compress(TEXT.encode(), mtime=0), id="gzip"),
        pytest.param(random.Random(1).randbytes(40), id="noise"),
        pytest.param("- jq | absent".encode("utf-16-le"), id="UTF-16 with no mark"),
        pytest.param("- café".encode() + b"\xe9", id="UTF-8 with a broken byte"),
        pytest.param("- café | naïve – 失敗".encode()[:-1], id="UTF-8 that is cut off"),
        pytest.param("- café – naïve\n".encode() + "- menú\n".encode("cp1252"), id="lines in two encodings"),
        pytest.param(TEXT.encode("utf-32"), id="UTF-32"),
        pytest.param(TEXT.encode("utf-8-sig") + TEXT.encode("cp1252"), id="marked as UTF-8 and not so"),
    ],
)
def test_what_is_not_such_text_is_refused(data):
    with pytest.raises(UnicodeError):
        decode(data)
