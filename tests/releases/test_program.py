from contextlib import closing

from tests.live import Server
from tests.releases.conftest import run_program


def test_a_program_written_against_a_release_prints_what_it_did(released_site, migrated, tmp_path):
    assert "('capability', 'binary:ffmpeg')" in released_site.printed
    with closing(Server(tmp_path, copy_of=migrated)) as site:
        assert run_program(site) == released_site.printed
