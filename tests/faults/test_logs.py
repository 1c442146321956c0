import pytest

from tests.faults.load import OUTCOME, outcome
from tests.live import Server

pytestmark = pytest.mark.slow

BREAK_THE_TABLES = """
from django.db import connection
connection.cursor().execute("ALTER TABLE reliability_sample RENAME TO elsewhere")
"""


def test_the_most_talkative_log_holds_no_key(tmp_path):
    with Server(tmp_path, env={"SELFMODEL_LOG_LEVEL": "debug"}) as server:
        key = server.key()
        answers = [
            server.call(OUTCOME, outcome("fine"), key=key),
            server.call(OUTCOME, outcome("mistyped"), key=f"{key}0"),
            server.call(OUTCOME, {key: key}, key=key),
            server.call(f"/v1/self-model?key={key}"),
            server.call(f"/v1/{key}"),
            server.call(f"/{key}/"),
            server.send("GET", "/v1/self-model", None, {"Authorization": f"Token {key}"}),
            server.send("GET", "/v1/self-model", None, {"Authorization": f"{key} {key}"}),
        ]
        server.manage("shell", "--command", BREAK_THE_TABLES)
        failed = server.call(OUTCOME, outcome("broken"), key=key)
        server.stop()

    assert [answer.status for answer in answers] == [200, 401, 400, 401, 404, 404, 401, 401]
    assert failed.status >= 500
    assert "reliability_sample" in server.log.read_text()
    assert key[9:] not in server.log.read_text()
