import pytest
from selfmodel_client.checks.commands import Command
from selfmodel_client.checks.misuse import misuses

PAGE = "app/(shop)/[id]/page.tsx"
NO_MATCH = f"(eval):1: no matches found: {PAGE}"
NO_STAT = ("gh pr diff 7 --stat", 1, "unknown flag: --stat")


def found(*commands):
    """A command that is only a line worked, and printed nothing."""
    turn = [Command("1", *((each, 0, "") if isinstance(each, str) else each)) for each in commands]
    return misuses(turn, "/shop")


@pytest.mark.parametrize(
    ("failed", "output", "worked", "text"),
    [
        (f"git add {PAGE}", NO_MATCH, f'git add "{PAGE}"', "git add: unquoted brackets"),
        (f"ls {PAGE}", "bash: -c: line 1: syntax error near unexpected token `('", f"ls '{PAGE}'", "ls: unquoted"),
        (
            "grep -r x --include=*.go",
            "zsh:1: no matches found: --include=*.go",
            "grep -r x --include='*.go'",
            "grep: no",
        ),
        ("python -m app", "bash: line 1: python: command not found", "python3 -m app", "python: command not found"),
        ("pytest -q", "zsh: command not found: pytest", "uv run pytest -q", "pytest: command not found"),
        ("python3 -m mypy", "/usr/bin/python3: No module named mypy", "uv run mypy", "mypy: not installed"),
        ("gh pr view --json a,ci", 'Unknown JSON field: "ci"', "gh pr view --json a", "gh pr view: unknown JSON"),
        ("cat -A a", "cat: illegal option -- A", "cat -v a", "cat: unknown option -A"),
        ("jest --grep a", 'Unrecognized option "grep".', "jest -t a", "jest: unknown option --grep"),
        ("npm run types", 'npm error Missing script: "types"', "npm run type-check", "npm: no task named types"),
        ("./up.sh a", "bash: line 1: ./up.sh: Permission denied", "bash up.sh a", "./up.sh: the script is not"),
        ("./up.sh", "zsh: permission denied: ./up.sh", "chmod +x up.sh && ./up.sh", "./up.sh: the script is not"),
        ("git stauts", "git: 'stauts' is not a git command.", "git status", "git: unknown command stauts"),
        ("git push", "fatal: The current branch a has no upstream branch.", "git push -u origin a", "git push: no up"),
        ("sed -i 's/a/b/' c", 'sed: 1: "c": command c expects \\', "sed -i '' 's/a/b/' c", "sed: the script"),
    ],
)
def test_a_misuse_is_paired_with_the_like_command_that_worked(failed, output, worked, text):
    [misuse] = found("ls", (f"cd web && {failed} 2>&1 && date", 1, output), "pwd", f"cd web && {worked} && date")
    assert misuse.mistake.text.startswith(text)
    assert misuse.mistake[2:4] == (failed.replace("s/a/b/", "…"), worked.replace("s/a/b/", "…"))
    assert misuse[1:] == (1, 3)


@pytest.mark.parametrize(
    "output",
    [
        "ship: error: the following arguments are required: -e/--env",
        "Error: Missing option '--env'.",
        'Error: required flag(s) "env" not set',
        "error: required option '-e, --env <name>' not specified",
    ],
)
def test_a_missing_option_is_paired_with_the_command_that_gives_it(output):
    [misuse] = found(("cd web && ship a", 2, output), "ship --env=b a")
    assert misuse.mistake.text.replace("--", "") == "ship: the option env is required"
    assert misuse.mistake[2:4] == ("ship a", "ship --env=b a")


@pytest.mark.parametrize(
    ("usage", "hint"),
    [
        ("usage: ship [-h] [--last N] [-q] NAME\n", ". Its options are `--last N`, `-q`"),
        ("usage: ship [-belnstuv] [file ...]\n", ". Its options are `-belnstuv`"),
        ("usage: ship [-h] [--last N]\n            [--first N]\n", ""),
        ("usage: ship [--last N] --env ENV\n", ""),
        ("usage: ship [--color[=WHEN]] [-q]\n", ""),
        ("Usage: ship [OPTIONS] NAME\n", ""),
        ("usage: other [--last N]\n", ""),
        (f"usage: ship {'[--a-long-option] ' * 4}\n", ""),
    ],
)
def test_an_unknown_option_comes_with_the_programs_own_if_it_lists_them_all(usage, hint):
    [misuse] = found(("ship a -l 3", 2, f"{usage}ship: error: unrecognized arguments: -l 3"))
    assert misuse.mistake.text == f"ship: unknown option -l{hint}"


def test_one_habit_is_one_group_whatever_its_paths_and_other_habits_are_others():
    def group(line, output):
        return found((line, 1, output))[0].mistake.group

    assert group(f"git add a {PAGE}", NO_MATCH) == group("git add [b].ts", "zsh: no matches found: [b].ts")
    assert group(f"git add {PAGE}", NO_MATCH) == group("git add a(b)", "bash: syntax error near unexpected token `('")
    assert group("git show --a", "unknown option `a'") != group("git show --b", "unknown option `b'")


@pytest.mark.parametrize(
    "command",
    [
        ("grep -r total .", 1, ""),
        ("ls *.md", 1, "zsh: no matches found: *.md"),
        ("pandoc --version", 127, "bash: pandoc: command not found"),
        ("cat ci.log | tail", 0, "unknown flag: --stat"),
        ("grep -e --stat ci.log | tail", 0, "12: unknown flag: --stat"),
        ("pytest", 1, "E  error: unrecognized arguments: --fast\n1 failed in 0.1s"),
        ("go run . --bogus", 1, "unknown flag: --bogus"),
        ("./bin/shop --bogus", 1, "unknown flag: --bogus"),
        ("./deploy.sh", 2, "./deploy.sh: line 3: syntax error near unexpected token `('"),
        ("git push", 128, "fatal: unable to access 'https://example.com/': Could not resolve host"),
        ("rm -r build", None, ""),
        ("echo a > /etc/hosts", 1, "bash: line 1: /etc/hosts: Permission denied"),
        ("./bin/shop", 2, "shop: error: the following arguments are required: --env"),
        ("build && ship", 2, "Error: Missing option '--env'."),
    ],
)
def test_a_question_a_log_a_test_a_network_fault_or_a_refusal_is_no_misuse(command):
    assert found(command, "ls") == []


@pytest.mark.parametrize(
    "later",
    [
        ["git diff --stat"],
        ["gh pr view 7"],
        ["gh pr diff 8"],
        ["gh pr diff 7 --help"],
        ["gh pr diff 7 || true"],
        [("gh pr diff 7", 1, "HTTP 404")],
        [("gh pr diff 7 | head", 0, "error connecting")],
        [*["ls"] * 5, "gh pr diff 7"],
    ],
)
def test_a_fix_is_never_guessed(later):
    [misuse] = found(NO_STAT, *later)
    assert (misuse.mistake.worked, misuse.worked_at) == ("", None)


@pytest.mark.parametrize(
    ("refused", "later"),
    [
        (("./up.sh", 126, "zsh: permission denied: ./up.sh"), ["cat ./up.sh", "chmod +x ./up.sh", "bash down.sh"]),
        (("ship a", 2, "Error: Missing option '--env'."), ["ship b --env c", "ship a --dry-run", "sail a --env c"]),
    ],
)
def test_looking_at_a_script_or_doing_other_work_is_no_fix(refused, later):
    assert [each for each in found(refused, *later) if each.mistake.worked] == []


def test_messages_documents_and_secrets_stay_behind():
    line = "TOKEN=abc git commit --fast /shop/a -m Refund -m \"$(cat <<'END'\nJo's card\nEND\n)\" --password=hunter22"
    [misuse] = found((line, 129, "error: unknown option `fast'"))
    assert misuse.mistake.failed == 'git commit --fast a -m "…" -m "…" --password=[masked]'


def test_a_long_command_keeps_the_word_that_matters():
    others = " ".join(f"lib/part{n}.ts" for n in range(30))
    [misuse] = found((f"git add {others} {PAGE}", 1, NO_MATCH), f"git add {others} '{PAGE}'")
    assert misuse.mistake[2:4] == (f"git add … {PAGE}", f"git add … '{PAGE}'")


def test_a_missing_task_is_paired_only_with_one_that_does_its_work():
    missing = ("pnpm test:unit", 254, 'ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "test:unit" not found')
    idle = ("pnpm -F nope test", 0, 'No projects matched the filters in "/shop"')
    assert found(missing, "pnpm test:e2e", idle, "pnpm test")[0].worked_at == 3


def test_an_option_may_move_behind_two_dashes():
    refused = ("cargo test a --nocapture", 1, "error: unexpected argument '--nocapture' found")
    assert found(refused, "cargo test b -- --nocapture", "cargo test a -- --nocapture")[0].worked_at == 2


@pytest.mark.parametrize(
    ("rest", "status", "output", "worked_at"),
    [
        ("&& git commit -m 'Fix error' && git status | head", 0, "Fix error", 1),
        ("&& git commit -m 'Fix error'; git status", 0, "[main 1a2b3c4] Fix error", 1),
        ("&& git commit -m x", 1, "husky - pre-commit script failed (code 1)", 1),
        ("&& git commit -m x", 128, "fatal: pathspec did not match any files", None),
        ("; git commit -m x", 1, "fatal: pathspec did not match any files\nnothing to commit", None),
    ],
)
def test_a_step_worked_if_the_step_that_needed_it_ran(rest, status, output, worked_at):
    [misuse] = found((f"git add {PAGE}", 1, NO_MATCH), (f"git add '{PAGE}' {rest}", status, output))
    assert misuse.worked_at == worked_at
