import pytest

from tests.api_cast import outcome, samples, state


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Database", " database "),
        ("code review", "CODE \t\n review"),
        ("code review", "code\u00a0review"),
        ("café", "CAFE\u0301"),
        ("Straße", "STRASSE"),
        ("database", "\x1b[1;31mdata\x00base\x1b[0m"),
    ],
)
def test_two_spellings_are_one_domain_and_one_lesson_shown_as_first_spelled(api, first, second):
    api.record(first, failurePattern=first)
    reply = api.record(second, failurePattern=second)
    assert reply["domain"] == first
    assert (reply["domains"][first]["sampleCount"], reply["domains"][first]["knownFailurePatterns"]) == (2, [first])
    assert len(samples(api, domain=second)) == 2


@pytest.mark.parametrize(
    "name", ["ci/cd", "db.migrate", "失敗", "100% _done_", "a&b=c?", "<b>'\"\\", "👩\u200d💻", "0"]
)
def test_any_printable_text_is_a_name(api, name):
    assert api.record(name, host=name)["domain"] == name
    assert [each["host"] for each in samples(api, domain=name)] == [name]


def test_accents_and_punctuation_tell_names_apart(api):
    names = ["resume", "résumé", "db-migrate", "db migrate"]
    api.record_all(outcome(name) for name in names)
    assert api.read("self-model")["activeDomains"] == names


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("a\x00b\x07c\x7f", "abc"),
        ("\x1b[2J\x1b[31mred\x1b[0m", "red"),
        ("\x1b]0;window title\x07text", "text"),
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("half \ud83d pair", "half pair"),
        ("one\r\ntwo\tthree\u2028four", "one two three four"),
    ],
)
def test_control_characters_are_dropped_on_the_way_in(api, sent, kept):
    fields = ["domain", "failurePattern", "strategy", "host", "model", "sessionId", "missing"]
    api.record(**dict.fromkeys(fields, sent))
    assert [samples(api)[0][field] for field in fields] == [kept] * len(fields)


def test_a_note_keeps_its_line_breaks_and_tabs(api):
    api.record(note="Traceback:\r\n\tline  1\x00\n\n\x1b[31mError\x1b[0m\n")
    assert samples(api)[0]["note"] == "Traceback:\n\tline  1\n\nError"


def test_long_lessons_that_differ_only_at_the_end_stay_apart(api):
    start = "".join(chr(0x4E00 + n * 7) for n in range(1999))  # More than a PostgreSQL index entry holds.
    api.record_all(outcome(failurePattern=start + end) for end in "aba")
    assert state(api)["knownFailurePatterns"] == [start + "a", start + "b"]
