"""Killing a server cannot show that a commit is flushed, since the system still writes out its cache."""

from django.db import connection

from inventory.agents.locking import writing
from selfmodel_common.sql.statements import query

FLUSHING = {"sqlite": ("PRAGMA synchronous", 2), "postgresql": ("SHOW synchronous_commit", "on")}


def test_a_write_is_flushed_to_disk_as_it_commits(api):
    question, answer = FLUSHING[connection.vendor]
    api.record()
    with writing(api.agent.pk):
        assert query(question)[0][0] == answer
