from io import BytesIO

import pytest
from django.http import StreamingHttpResponse

from selfmodel_site.server.asgi import Application, _request_of

pytestmark = pytest.mark.django_db(transaction=True)  # The handler looks after the connection.


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"If-Modified-Since": "Fri, 01 Jan 2100 00:00:00 GMT"}, 304), ({"Range": "bytes=99999999-"}, 416)],
)
def test_a_static_file_that_is_not_sent_is_no_download(rf, headers, status):
    """Only an export's rows wait for the download thread, which another export may keep for minutes."""
    response, content = Application().answer_on_a_thread(rf.get("/static/app.js", headers=headers))

    assert (response.status_code, content) == (status, b"")


def test_the_head_of_a_download_reads_no_rows(rf):
    handler, rows = Application(), iter([b"row"])
    handler.get_response = lambda request: StreamingHttpResponse(rows)

    response, content = handler.answer_on_a_thread(rf.head("/agents/1/samples.csv"))

    assert (content, list(rows)) == (b"", [b"row"])
    assert "Content-Length" not in response


@pytest.mark.parametrize(("length", "times", "read"), [(900, 1, "text/csv"), (1000, 1, ""), (100, 10, "")])
def test_a_long_content_type_is_not_parsed(length, times, read):
    """The time that it takes grows with the square of its length, and every caller would wait."""
    headers = [(b"content-type", b'text/csv; a="'.ljust(length, b";"))] * times

    assert _request_of({"method": "POST", "path": "/", "headers": headers}, BytesIO()).content_type == read
