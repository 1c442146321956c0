import psycopg
import pytest

from tests.faults.load import NO_ANSWER, Writers, agrees_with_a_replay, is_unavailable, single, stored_ids
from tests.live import Server

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path, postgres):
    with Server(tmp_path, env={"DATABASE_URL": postgres.url}) as running:
        yield running


def test_a_crash_of_postgresql_gives_503_and_then_recovery(server, postgres):
    key = server.key()
    with Writers([server], key, count=8) as writers:
        writers.wait_for(30)
        postgres.stop("immediate")
        writers.wait_for(16, status=503)
        assert is_unavailable(server.call("/v1/health"))
        assert is_unavailable(server.call("/v1/self-model", key=key))
        assert "PostgreSQL" not in server.call("/v1/health").text
        postgres.start()
        writers.wait_for(30)

    assert all(map(is_unavailable, writers.refusals))
    assert NO_ANSWER not in writers.statuses
    assert writers.acknowledged <= stored_ids(server, key)
    assert agrees_with_a_replay(server)
    assert key not in server.log.read_text()
    assert postgres.password not in server.log.read_text()


def test_pages_and_commands_say_that_the_database_is_unavailable(server, postgres, tmp_path):
    postgres.stop()

    page = server.call(server.setup_link.removeprefix(server.url))

    assert (page.status, page.headers.get_content_type()) == (503, "text/html")
    assert int(page.headers["Retry-After"]) > 0
    for command in (["verify"], ["backup", tmp_path / "backup.gz"], ["create_key", "--agent", "atlas"]):
        assert server.manage(*command, check=False).stderr.startswith("CommandError: ")


def test_a_restart_between_requests_goes_unnoticed(server, postgres):
    key = server.key()
    Writers([server], key, count=8, each=3).run()

    postgres.stop()
    postgres.start()

    writers = Writers([server], key, count=8, each=3, request=lambda name: single(f"after {name}")).run()
    assert writers.statuses == {200: 24}


def test_a_database_that_has_turned_read_only_gives_503_until_it_takes_writes(server, postgres):
    """As a failover leaves the old primary. Only a new connection finds the new one."""

    def set_read_only(value):
        admin.execute(f"ALTER ROLE selfmodel SET default_transaction_read_only = {value}")

    key = server.key()
    with psycopg.connect(postgres.url, autocommit=True) as admin:
        set_read_only("on")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
            " AND backend_type = 'client backend'"
        )
        refused = Writers([server], key, count=8, each=2).run()
        assert [is_unavailable(answer) for answer in refused.answers.values()] == [True] * 16
        assert server.call("/v1/self-model", key=key).status == 200
        set_read_only("off")

    with Writers([server], key, count=8) as writers:
        writers.wait_for(30)
