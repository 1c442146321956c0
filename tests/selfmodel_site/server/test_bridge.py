from io import BytesIO

import pytest

from selfmodel_site.server.asgi import _request_of


@pytest.mark.parametrize(("length", "times", "read"), [(900, 1, "text/csv"), (1000, 1, ""), (100, 10, "")])
def test_a_long_content_type_is_not_parsed(length, times, read):
    """The time that it takes grows with the square of its length, and every caller would wait."""
    headers = [(b"content-type", b'text/csv; a="'.ljust(length, b";"))] * times

    assert _request_of({"method": "POST", "path": "/", "headers": headers}, BytesIO()).content_type == read
