"""Only an export's rows wait for the download thread, which another export may keep for minutes."""

import pytest
from django.http import StreamingHttpResponse

from selfmodel_site.server.handler import Handler

pytestmark = pytest.mark.django_db(transaction=True)  # The handler looks after the connection.


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"If-Modified-Since": "Fri, 01 Jan 2100 00:00:00 GMT"}, 304), ({"Range": "bytes=99999999-"}, 416)],
)
def test_a_static_file_that_is_not_sent_is_no_download(rf, headers, status):
    response, content = Handler().answer(rf.get("/static/app.js", headers=headers))

    assert (response.status_code, content) == (status, b"")


def test_the_head_of_a_download_reads_no_rows(rf):
    handler, rows = Handler(), iter([b"row"])
    handler.get_response = lambda request: StreamingHttpResponse(rows)

    response, content = handler.answer(rf.head("/agents/1/samples.csv"))

    assert (content, list(rows)) == (b"", [b"row"])
    assert "Content-Length" not in response
