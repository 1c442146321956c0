"""Whatever the text and its neighbours, the text goes from every cell, and nothing else in any cell changes."""

import contextlib
import json
import random
import re
from urllib.parse import quote, unquote

import pytest
from django.db import connection

from reliability.domains.changes import Signature
from reliability.models import Trial
from reliability.trials.lifecycle import stop_trial
from tests import full_site
from tests.cast import Api, catch_up
from tests.selfmodel_site.erasing.cast import erase

pytestmark = pytest.mark.django_db

ALPHABETS = ["bjkqvwxz", "бжзлфцшщ", "王李张刘陈杨黄赵"]
FIELDS = ["id", "domain", "host", "model", "sessionId", "run", "task", "missing", "failurePattern", "strategy", "note"]
# What is worked out from a text, and must follow it.
DERIVED = {"key", "shape", "session", "project", "erased"}
# The erasing's own records, and the keys of wordings that have become equal.
GAINS_ROWS, LOSES_ROWS = {"inventory_adminaction", "inventory_erasedvalue"}, {"reliability_wording"}
_MARK = r"\[erased(?: \d+)?\]"


def a_text(chance, alphabet, length):
    """Returns the text, and what looks like it and is not."""
    text = "".join(chance.sample(alphabet, min(length, 8)))
    near = [text[:-1], text[::-1], f"{text[:-1]} {text[-1]}", f"install{text[:3][: length - 1]}…"]
    if length < 6 and alphabet != ALPHABETS[2]:
        near += [f"{text}ville", f"un{text}", f"{text}2"]
    return text, near


def send(chance, text, near):
    def phrase():
        spelling = chance.choice([text, text.upper(), quote(text), json.dumps(text)[1:-1]])
        words = [chance.choice(near), *[spelling] * (chance.random() < 0.5), str(chance.randrange(3))]
        return " ".join(chance.sample(words, len(words)))

    api = Api("random")
    for number in range(25):
        fields = {name: phrase() for name in chance.sample(FIELDS, 5)}
        fields |= {"labels": {phrase(): phrase()}, "mistakes": [{"text": phrase(), "rule": phrase()}]}
        api.record(**{"success": chance.random() < 0.3, **fields, "id": f"{fields.get('id')} {number}"})
    api.send("inventory/gaps", host=phrase(), what=phrase(), why=phrase())
    for _ in range(3):
        api.survey("one", binaries=[f"{phrase()} {number}" for number in range(3)])
    catch_up()


def cells():
    found = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            for row in (dict(zip(names, each, strict=True)) for each in cursor.fetchall()):
                found |= {(table, row.get("id", row[names[0]]), name): plain(value) for name, value in row.items()}
    return found


def plain(value):
    """The value as one text, with its escapes undone and its JSON spaced in one way."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            value = json.dumps(json.loads(value))
    text = re.sub(r"\\+u(\w{4})", lambda found: chr(int(found[1], 16)), unquote(unquote(str(value))))
    return text.casefold()


@pytest.mark.slow
@pytest.mark.parametrize(("alphabet", "length"), [(0, 8), (1, 4), (2, 3)])
def test_the_text_goes_from_everywhere_and_nothing_else_changes(alphabet, length):
    chance = random.Random(10 * alphabet + length)
    text, near = a_text(chance, ALPHABETS[alphabet], length)
    send(chance, text, near)
    full_site.fill(f"{chance.choice(near)} {text}")
    for trial in Trial.objects.running():  # A trial stops if the ids of its sessions change, as another test shows.
        stop_trial(trial=trial, signature=Signature("reviewer", ""))
    # How a person signs in is left as it is.
    connection.cursor().execute("DELETE FROM selfmodel_site_identity")
    connection.cursor().execute("UPDATE auth_user SET username = id")
    whole = re.compile(text if length > 5 or alphabet == 2 else rf"(?<![^\W_]){text}(?![^\W_])")
    before = cells()

    erase(text)

    after = cells()
    assert len({table for (table, *_), value in before.items() if whole.search(value)}) > 15
    assert [place for place, value in after.items() if whole.search(value)] == []
    assert {table for table, *_ in after.keys() - before.keys()} <= GAINS_ROWS
    for place, value in before.items():
        table, pk, column = place
        if place not in after:
            assert table in LOSES_ROWS or before.get((table, pk, "state")) == "preview" or table.endswith("piece")
        elif after[place] != value and column not in DERIVED:
            expected, found = whole.sub("[erased]", value), re.sub(_MARK, "[erased]", after[place])
            is_link = column.endswith("url") and whole.search(value) and not found
            assert is_link or sorted(found.split("\n")) == sorted(expected.split("\n")), place
