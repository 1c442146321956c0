import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmodel_common.shared.shapes import line_for, shape_of


@pytest.mark.parametrize(
    ("one", "other", "line"),
    [
        ("expected 1, got 2.5", "Expected 10, got -3", "expected …, got …"),
        ("cannot read /tmp/a/b.txt", "cannot read src/main.py", "cannot read …"),
        ("job 3fa85f64-5717-4562-b3fc-2c963f66afa6 died", "job 9f3c1a2b died", "job … died"),
        ("HTTP 503 from job 12", "HTTP 503 from job 13", "HTTP 503 from job …"),
        ("can't find 'a b', so it's gone", "can't find \"c\", so it's gone", "can't find '…', so it's gone"),
        ("no match in [1, 2, [3]] here", "no match in ['a'] here", "no match in […] here"),
        ("bad value 'on': True.", "bad value 'x': [1, 2].", "bad value '…'."),
        ("Object of type set is not JSON", "Object of type Decimal is not JSON", "Object of type … is not JSON"),
        ("bad value 'whole'", "bad value 'cut sho", "bad value '…'"),
        ("no such user 'the night shift'", "no such user ops@example.com", "no such user '…'"),
        ("unused variable `x`", "unused variable `rows`", "unused variable `…`"),
    ],
)
def test_lessons_that_differ_only_in_values_share_a_shape_and_a_line(one, other, line):
    assert shape_of(one) == shape_of(other)
    assert line_for([one, other]) == line


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cannot read the file", "cannot write the file"),
        ("ci/cd failed", "tcp/ip failed"),
        ("didn't test, so it's broken", "didn't lint, so it's broken"),
        ("run `npm ci` first", "run `make clean` first"),
        ("'disk full'", "'no network'"),
        ("Exception('disk full')", "Exception('permission denied')"),
        ('API error: {"error": "rate limit exceeded"}', 'API error: {"error": "invalid api key"}'),
        ("python3: command not found", "sqlite3: command not found"),
        ("[build] failed", "[deploy] failed"),
        ("none of the tests ran", "true of the tests ran"),
        ("数据库没有备份", "数据库连接超时"),
    ],
)
def test_lessons_that_say_different_things_do_not(one, other):
    assert shape_of(one) != shape_of(other)


@given(st.text("a1 '\"[]{},:/.`ß", min_size=1))
def test_a_line_changes_nothing_on_which_its_lessons_agree(text):
    assert line_for([text, text]) == text
