import pytest


@pytest.fixture
def correct(reviewer):
    """Send a correction's form, with a reason, and return the page that follows."""
    return lambda address, **fields: reviewer.post(address, {"why": "a good reason", **fields}, follow=True)
