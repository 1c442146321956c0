import pytest

from tests.inventory.cast import names


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", ["pdf", "speak", "Übersetzer"]),
        ("PDF", ["pdf", "speak"]),
        ("aloud pdf", ["speak"]),
        ("ÜBERSETZ", ["Übersetzer"]),
        ("audio", ["speak"]),
        ("%", []),
        (".*", []),
    ],
)
def test_a_search_keeps_the_items_that_hold_every_word(api, query, found):
    speak = {"name": "speak", "description": "Read a PDF aloud", "produces": "audio"}
    api.survey(skills=[speak, {"name": "pdf", "available": False}, "Übersetzer"])
    assert names(api, "skills", q=query) == found
