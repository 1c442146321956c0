import subprocess
from shutil import which

import pytest
from selfmodel_client import Client
from selfmodel_client.projects import project_of

from tests.client.transcripts import repository

GIT = which("git")


@pytest.mark.parametrize(
    ("remote", "project"),
    [
        ("git@example.com:acme/shop.git", "acme/shop"),
        ("https://user:secret@example.com/acme/shop/", "acme/shop"),
        ("ssh://git@example.com:2222/group/acme/shop.git", "acme/shop"),
        ("https://example.com/org/acme/_git/shop", "acme/shop"),
        ("/srv/git/other.git", "work"),
        ("C:/git/other", "work"),
        ("", "work"),
    ],
)
def test_a_project_is_named_by_its_remote_or_else_its_folder(machine, remote, project):
    assert project_of(repository(machine.work, remote) / "src") == project


def test_the_worktrees_of_a_real_repository_are_one_project(machine):
    def git(*arguments):
        subprocess.run([GIT, "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments], check=True)

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    git("worktree", "add", "-q", "../hotfix")
    assert project_of(machine.work.parent / "hotfix") == "work"
    git("remote", "add", "fork", "git@example.com:someone/shop.git")
    git("remote", "add", "origin", "git@example.com:acme/shop.git")
    assert project_of(machine.work.parent / "hotfix") == "acme/shop"


def test_outcomes_carry_the_project_unless_the_caller_says_otherwise(machine):
    Client().record("a", True)
    repository(machine.work, "git@example.com:acme/shop.git")
    Client().record("a", True)
    (machine.work / ".selfmodel.toml").write_text('Project = "store"')
    Client().record("a", True)
    Client().record("a", True, labels={"Project": "mine"})
    assert [each.get("labels") for each in machine.queue()] == [
        None,
        {"project": "acme/shop"},
        {"project": "store"},
        {"Project": "mine"},
    ]
