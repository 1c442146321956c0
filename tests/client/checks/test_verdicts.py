import random

import pytest
from selfmodel_client.checks.commands import Command
from selfmodel_client.checks.misuse import misuses
from selfmodel_client.checks.verdicts import judge
from selfmodel_client.shared.mistakes import Mistake

PASSED = "..   [100%]\n2 passed in 0.01s"
FAILED = "FAILED tests/test_cart.py::test_total[2-3] - assert 1 == 2\n1 failed, 1 passed in 0.02s"
CLEAN = "All checks passed!"
UNUSED = "F401 [*] `os` imported but unused\n --> cart.py:1:8\n  |\n1 | import os\n  |\n\nFound 1 error."
GO_OK = "ok  \tshop/cart\t0.01s\n"
GO_FAILED = "--- FAIL: TestTotal (0.00s)\n    --- FAIL: TestTotal/empty (0.00s)\nFAIL\nFAIL\tshop/cart\t0.01s\nFAIL"
UNDEFINED = "# shop/cart\ncart/cart.go:3:9: undefined: total"
MISTYPED = "a.ts(1,14): error TS2322: Type 'string' is not assignable to type 'number'."


def verdicts(line, status=0, output="", rules=None, cut=False):
    return {check.domain: check.passed for check in judge(Command("1", line, status, output, cut), rules)}


@pytest.mark.parametrize(
    ("domain", "lines"),
    {
        "tests": "pytest -x; .venv/bin/python3.12 -m pytest; uv run --with httpx pytest; poetry run pytest; npm t;"
        "CI=1 timeout -k 5 60s npx --yes vitest@4 run; pnpm --filter web test:unit; pnpm -C web exec jest; bun test;"
        "bun run test; yarn workspace web test; make -j 4 -C api test; just test-all; mise run test:ci; turbo run test;"
        "pnpm turbo test --filter=web; cargo +nightly test; go -C api test; env -u A B=1 go test; ./gradlew :app:test;"
        "python manage.py test; bash -lc 'cd api && pytest'; ./scripts/test.sh; node --import tsx --test; pnpm vitest;"
        "docker compose exec -T api pytest; echo y | npm test; npm run test:server; cargo t",
        "lint": "ruff check .; uvx ruff format . --check; npm run lint:fix; cargo clippy; go vet ./...; make check;"
        "npm run format:check; bunx biome check; npm -w web run lint; mise exec -- golangci-lint run",
        "types": "mypy; npx tsc --noEmit; pnpm type-check; bun run check-types; npm run test:types; yarn tsc -b",
        "build": "go build ./...; cargo check; npm run build; pnpm next build; make build-tests",
        None: "ls tests; grep -r pytest .; git commit -m 'make test'; echo pytest; pytest --version; ruff format .;"
        "npm install jest; pnpm add -D vitest; bun add eslint; npm run test:watch; make clean; docker build .; npm ci;"
        "pip install mypy; cat scripts/test.sh; which tsc; test -f a; python pytest.py; make install-lint; npm run dev;"
        "make -n test; selfmodel run tests -- pytest; pytest --collect-only; mise use ruff; bun run test-api.ts;"
        "tsc -v; go test -c; cargo test --no-run; pytest --fixtures; mypy -V; ruff check --add-noqa; go build -n;"
        "tox -l; mise run -n test; turbo ls build",
    }.items(),
)
def test_well_known_commands_have_their_domain(domain, lines):
    for line in lines.split(";"):
        assert verdicts(line) == ({domain: True} if domain else {}), line


def test_a_projects_rules_replace_the_table_and_see_through_wrappers():
    rules = {"unit": ["pytest*"], "release": ["./pack && ./ship"]}
    assert verdicts("ruff check && uv run pytest | tail", 0, FAILED, rules) == {"unit": False}
    assert verdicts("./pack && ./ship", 1, rules=rules) == {"release": False}
    assert verdicts("pytest", rules={}) == {}


@pytest.mark.parametrize(
    ("line", "status", "passed"),
    [
        ("cd app && CI=1 pytest -k 'a | b' 2>&1", 1, False),
        ("(source env/bin/activate && pytest > log)", 1, False),
        ("pytest>log", 1, False),
        ("go test&>log", 0, True),
        ("npm t>>log 2>&1", 1, False),
        ("git pull; pytest  # again", 1, False),
        ("pytest && git commit -m 'pytest; done'", 0, True),
        ("./prepare && pytest", 0, True),
        ("pytest a && pytest b", 1, False),
        ("pytest && git log | head", 1, False),
        ("set -o pipefail; pytest | tail", 1, False),
        ("set -eu\ncd app\npytest", 1, False),
        ("pytest && git push", 1, None),
        ("./prepare && pytest", 2, None),
        ("pytest | tail -5", 0, None),
        ("pytest |& tail -5", 0, None),
        ("pytest | grep passed", 1, None),
        ("(pytest && ls) | tail", 0, None),
        ("{ pytest && ls; } 2>&1 | tail", 0, None),
        ("pytest || true", 0, None),
        ("pytest; echo done", 0, None),
        ("pytest\necho done", 0, None),
        ("test -f ok || pytest", 0, None),
        ("test -f ok || (ls; pytest)", 0, None),
        ("if pytest; then ls; fi", 0, None),
        ("! pytest", 0, None),
        ("pytest &", 0, None),
        ("cd app || exit 1; pytest", 1, None),
        ("[ -d src ] || exit 0; pytest", 0, None),
        ("set -eu\nls build\npytest", 2, None),
        ("pytest", 130, None),
        ("timeout 5 pytest", 124, None),
        ("pytest", None, None),
    ],
)
def test_a_status_counts_only_if_it_is_that_commands_own(line, status, passed):
    assert verdicts(line, status) == {"tests": passed}


@pytest.mark.parametrize(
    ("line", "status", "output", "expected"),
    [
        ("ruff check . && pytest", 1, UNUSED, {"lint": False}),
        ("ruff check . && pytest", 1, f"{CLEAN}\n{FAILED}", {"lint": True, "tests": False}),
        ("ruff check . && pytest", 4, f"{CLEAN}\nImportError in conftest", {"lint": True, "tests": False}),
        ("ruff check . && pytest", 1, "", {"lint": None, "tests": None}),
        ("ruff check . && pytest | tail", 2, "ruff: bad settings", {"lint": False}),
        ("ruff check . | tail && pytest | tail", 0, f"{UNUSED}\n{PASSED}", {"lint": False, "tests": True}),
        ("ruff check .; pytest", 0, f"{UNUSED}\n{PASSED}", {"lint": False, "tests": True}),
        ("pytest && git push", 1, f"{PASSED}\nerror: failed to push", {"tests": True}),
        ("git pull && pytest", 1, f"usage: git add\n{FAILED}", {"tests": False}),
        ("pytest", 1, PASSED, {"tests": False}),
        ("tsc | grep error", 1, "", {"types": True}),
        ("./prepare && tsc | grep error", 1, "", {"types": None}),
        ("pytest", None, PASSED, {"tests": True}),
        ("pytest > log 2>&1; tail log", 0, FAILED, {"tests": False}),
        ("go build ./... && go test ./...", 1, UNDEFINED, {"build": False}),
        ("go build ./... && go vet ./...", 1, UNDEFINED, {"build": False}),
        ("go build && go test", 1, f"{UNDEFINED}\nFAIL\tshop [build failed]", {"build": True, "tests": False}),
        ("make lint test", 2, f"{CLEAN}\nmake: *** [Makefile:4: test] Error 1", {"lint": True, "tests": False}),
        ("make fmt && make lint", 2, "make: *** [Makefile:2: fmt] Error 1", {}),
        ("npm run lint && npm test", 1, "> a@1 lint\n> x\n\n> a@1 test\n> y", {"lint": True, "tests": False}),
        ("turbo run typecheck | tail", 0, f"web:typecheck: {MISTYPED}", {"types": False}),
        ('pylint a; echo "exit: $?"', 0, "exit: 4", {"lint": False}),
        ("pylint a | tail; echo ${PIPESTATUS[0]}", 0, "0", {"lint": True}),
        ("pylint a | tail; echo $?", 0, "0", {"lint": None}),
        ("pylint a && echo fine; ls", 0, "fine\na", {"lint": True}),
    ],
)
def test_each_domain_of_a_line_gets_its_own_result(line, status, output, expected):
    assert verdicts(line, status, output) == expected


@pytest.mark.parametrize(
    ("line", "output", "passed"),
    [
        ("pytest | tail -1", "1 passed, 1 subtests passed in 0.04s", True),
        ("pytest | tail -1", "2 failed, 2 deselected, 2 subtests passed in 0.05s", False),
        ("pytest | tail -1", "3 skipped in 0.01s", True),
        ("pytest | tail", "!!!!! _pytest.outcomes.Exit: no database !!!!!\n1 passed in 0.56s", None),
        ("python -m unittest 2>&1 | tail -1", "FAILED (skipped=1, unexpected successes=1)", False),
        ("go test ./... | tail -5", GO_OK * 5, True),
        ("go test ./... | head -20", GO_OK * 5, True),
        ("go test ./... | head -5", GO_OK * 5, None),
        ("go test ./... | grep ok", GO_OK, None),
        ("go test ./... | head -2", GO_FAILED, False),
        ("cd web && npx tsc --noEmit 2>&1 | head -20", "", True),
        ("npx tsc --noEmit | head; git status", "On branch main", True),
        ("npx tsc --noEmit | head", "This is not the tsc command you are looking for", None),
        ("npx tsc --noEmit | grep cart.ts", "", None),
        ("npx tsc --noEmit | grep -i 'error ts' | head", "", True),
        ("npx tsc --noEmit | grep ^error", "", None),
        ("npx tsc --noEmit | grep -v error", "", None),
        ("go test ./... | grep -E '^(ok|FAIL)'", GO_OK, True),
        ("go test ./... | grep -E '^(ok|--- FAIL)'", GO_OK, None),
        ("timeout 9 tsc | head", "", None),
        ("go build 2>/dev/null | head", "", None),
        ("eslint . | tail -1", "", None),
        ("npm run lint 2>&1 | tail", "\n> shop@1.0.0 lint\n> eslint .\n", True),
        ("npm run lint 2>&1 | tail", "> shop@1.0.0 lint\n> ./own\n3 things are amiss", None),
        ("npm run lint 2>&1 | tail", f"{CLEAN}\nError: another tool failed", None),
        ("make test 2>&1 | tail", "./own\n12 scenarios", True),
        ("make test 2>&1 | tail", "./own\nmake: *** [Makefile:2: test] Error 1", False),
        ("timeout 60 npm test | grep passed", PASSED, True),
        ("make test 2>&1 | head -2", f"{PASSED}\n", None),
    ],
)
def test_a_pass_needs_the_tools_summary_or_the_end_of_its_output(line, output, passed):
    assert list(verdicts(line, 0, output).values()) == [passed]


def test_output_that_has_not_ended_or_has_lost_its_end_is_no_pass():
    assert verdicts("go test ./...", None, GO_OK) == verdicts("go test | cat", 0, GO_OK, cut=True) == {"tests": None}


@pytest.mark.parametrize(
    ("line", "status", "output"),
    [
        ("cd nowhere && pytest", 1, "bash: line 1: cd: nowhere: No such file or directory"),
        ("make test > logs/out", 1, "bash: line 1: logs/out: No such file or directory"),
        ("pytest | tail", 0, "(eval):1: command not found: pytest"),
        ("npm run lint && npm test", 1, 'npm error Missing script: "lint"'),
        ("cargo test", 101, "error: could not find `Cargo.toml` in `/a` or any parent directory"),
        ("pytest --fast", 4, "pytest: error: unrecognized arguments: --fast"),
        ("cat > notes <<'END'\npytest\nEND", 0, ""),
    ],
)
def test_a_check_that_never_started_is_none(line, status, output):
    assert verdicts(line, status, output) == {}


@pytest.mark.parametrize(
    ("line", "output", "pattern"),
    [
        ("go test", GO_FAILED, "TestTotal failed"),
        ("pytest", FAILED, "tests/test_cart.py::test_total failed"),
        ("mise run lint", f"{UNUSED}\n[lint] ERROR task failed", "F401: `os` imported but unused"),
        ("make lint", "/shop/a.sh:3:1: error: no /shop/b in /home/jo/c\nmake: *** [lint] Error 1", "no b in ~/c"),
        ("golangci-lint run", "a.go:1: : # shop\na.go:3:9: undefined: x (typecheck)\n* typecheck: 1", "undefined: x"),
        ("ruff check", "error: bad token=abc123xyz", "ruff exited 1: error: bad token=[masked]"),
        ("mise run test", "log: failed to dial\nFAIL\n[test] ERROR task failed", ""),
        ("make test", "    raise ValueError(secret)\nmake: *** [test] Error 1", ""),
        ("pytest", "....F...." * 9 + " [ 3%]\n", ""),
    ],
)
def test_a_failure_is_named_by_its_test_or_rule_or_not_at_all(line, output, pattern):
    [check] = judge(Command("1", line, 1, output), root="/shop")
    assert (check.passed, check.pattern) == (False, pattern)


def test_output_whose_end_is_lost_gives_no_lesson_but_a_name():
    assert judge(Command("1", "pytest", 1, "warning: cannot cache\n....", cut=True))[0].pattern == ""
    assert judge(Command("1", "go test", 1, GO_FAILED, cut=True))[0].pattern == "TestTotal failed"


def test_each_rule_is_one_mistake_and_rules_come_first_among_twenty():
    lines = [f"a.go:{n}:1: undefined: v{n} (typecheck)" for n in range(30)]
    lines += [f"a.go:{n}:1: f{n} is not checked (errcheck)" for n in range(30)]
    [check] = judge(Command("1", "golangci-lint run", 1, "\n".join(lines)))
    assert check.mistakes[:2] == [Mistake("f0 is not checked", "errcheck"), Mistake("undefined: v0")]
    assert len(check.mistakes) == 20


def test_no_line_or_output_raises():
    words = "pytest make npm run test lint go uv python -m tsc tail echo $? if fi do done bash -c git -C -x ./a a(b) x="
    marks = "( ) { } | || && ; & ' \" \\ < > 2>&1 << '' #"
    pieces = [*words.split(), *marks.split(), "\n"]
    outputs = [
        "",
        FAILED,
        GO_OK,
        "zsh:1: unmatched '",
        "unknown flag: -x",
        "bash: syntax error near unexpected token `('",
    ]
    chance = random.Random(22)
    for _ in range(3000):
        lines = (" ".join(chance.choices(pieces, k=chance.randrange(9))) for _ in range(2))
        turn = [Command("1", line, chance.choice([0, 1, None]), chance.choice(outputs)) for line in lines]
        assert all(check.passed is False or not check.mistakes for check in judge(turn[0]))
        assert {check.domain for check in judge(turn[1], {"all": ["*"]})} <= {"all"}
        assert all(each.mistake.failed for each in misuses(turn))


FINISHED = "    Finished `dev` profile target(s) in 0.1s\n"
RUST_OK = "test result: ok. 1 passed; 0 failed\n"
RUST_FAILED = "test total ... FAILED\ntest result: FAILED. 0 passed; 1 failed\n"
NOT_COMPILED = "error: could not compile `r` (lib) due to 1 previous error"
RETURN = f"error: unneeded `return`\n --> a.rs:1:1\n  = help: rust-clippy/index.html#needless_return\n\n{NOT_COMPILED}"
NO_VALUE = f"error[E0425]: cannot find value\n{NOT_COMPILED}"
FIXED = "Found 1 error (1 fixed, 0 remaining)."
CLIPPY = ("lint", False, "needless_return")


@pytest.mark.parametrize(
    ("line", "status", "output", "expected"),
    [
        ("cargo test | tail -5 && cargo clippy", 101, RUST_OK + RETURN, [("tests", True), CLIPPY]),
        ("cargo test | tail; cargo clippy", 101, RUST_FAILED + RETURN, [("tests", False, "total failed"), CLIPPY]),
        ("cargo build | tail -3 && cargo clippy | tail -20", 0, FINISHED + RETURN, [("build", None), CLIPPY]),
        ("cargo build && cargo test", 101, FINISHED + NO_VALUE, [("build", None), ("tests", False, "E0425")]),
        ("cargo build && cargo test", 101, NO_VALUE, [("build", False, "E0425")]),
        ("cargo build | tail; cargo test | tail", 0, NO_VALUE, [("build", None), ("tests", None)]),
        (
            "pnpm -F api typecheck | tail -5; pnpm -F web build | tail -8",
            0,
            f"{MISTYPED}\n\u2009ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\u2009 @acme/web@1.0.0 build: `tsc`",
            [("types", None), ("build", False, "TS2322")],
        ),
        ("ruff check a; ruff check --fix a", 0, f"{UNUSED}\n{FIXED}", [("lint", False, "F401"), ("lint", True)]),
        ("ruff check; ruff check --fix | tail", 0, f"{UNUSED}\n{FIXED}", [("lint", False, "F401"), ("lint", True)]),
        ("go test; go test -short", 0, f"{GO_FAILED}\n{GO_OK}", [("tests", False, "TestTotal failed")]),
        ("ruff check a; ruff check b", 0, f"{UNUSED}\n{CLEAN}", [("lint", False, "F401")]),
        ("ruff check; cd b; ruff check", 0, f"{UNUSED}\n{CLEAN}", [("lint", False, "F401")]),
        ("ruff check a; eslint .", 0, UNUSED, [("lint", False, "F401")]),
        ("ruff check a && ruff check -q | tail", 0, f"{CLEAN}\na.py:\n  1:8 F401 [*] no", [("lint", False, "F401")]),
        ("ruff check a && ruff check -q | tail", 0, f'{CLEAN}\n"code": "F401"', [("lint", None)]),
        ("pytest a | tail; pytest b | tail", 0, f"{PASSED}\n{PASSED}", [("tests", True)]),
    ],
)
def test_a_result_in_a_shared_format_is_one_calls_only(line, status, output, expected):
    checks = judge(Command("1", line, status, output))
    assert [(*check[:2], *(each.rule or each.text for each in check.mistakes)) for check in checks] == expected


NO_PROJECT = 'No projects matched the filters in "/shop"'


@pytest.mark.parametrize(
    ("line", "status", "output"),
    [
        ("pnpm --filter nope test", 0, NO_PROJECT),
        ("pnpm --filter nope exec vitest | tail", 0, NO_PROJECT),
        ("pnpm -F web test:unit", 1, 'RUN_NO_SCRIPT  None of the selected packages has a "test:unit" script'),
        ("pnpm turbo run test --filter=nope", 1, "  x No package found with name 'nope' in workspace"),
        ("npm test -w nope", 1, "npm error No workspaces found:"),
        ("cargo test -p nope", 101, "error: package ID specification `nope` did not match any packages"),
        ("cargo test good a::bad", 1, "error: unexpected argument 'a::bad' found"),
        ("uv run pytest t/no.py", 4, "ERROR: file or directory not found: t/no.py\n\n=== no tests ran in 0.07s ==="),
        ("pytest t/a.py::test_no", 4, "ERROR: not found: /shop/t/a.py::test_no\n\nno tests ran in 0.03s"),
        ("npm test -- a b", 1, "No tests found, exiting with code 1\nIn /shop\nPattern: a|b - 0 matches"),
        ("vitest run no.test.js", 1, "No test files found, exiting with code 1\n\nfilter: no.test.js"),
        ("ruff check no.py", 1, "E902 No such file or directory (os error 2)\n--> no.py:1:1\n\nFound 1 error."),
    ],
)
def test_a_check_with_nothing_to_run_is_a_misuse_and_no_check(line, status, output):
    assert verdicts(line, status, output) == {}
    assert len(misuses([Command("1", line, status, output)])) == 1


def test_a_filter_that_matches_no_test_gives_no_result():
    idle = "testing: warning: no tests to run\nPASS\nok  \tshop/web\t0.01s [no tests to run]\n"
    assert verdicts("go vet && go test -v -run Nope ./...", 0, idle) == {"lint": True, "tests": None}
    assert verdicts("go test -v -run Total ./...", 0, idle + GO_OK) == {"tests": True}
    assert verdicts("go test -v -run Total ./...", 1, idle + GO_FAILED) == {"tests": False}
    assert verdicts("go test -v -run Total ./... | tail -3", 0, idle) == {"tests": True}
    assert verdicts("pytest -k nope", 5, "=== 3 deselected in 0.09s ===") == {"tests": None}
    assert verdicts("pytest -k total", 1, "3 deselected, 1 error in 0.09s") == {"tests": False}


def test_a_run_of_nothing_is_no_pass():
    assert verdicts("pnpm turbo run build --dry=json | tail -5", 0, "}") == {}
    assert verdicts("jest --watch=false") == {"tests": True}
    assert verdicts("turbo run test", 0, " WARNING  No tasks were executed as part of this run.") == {"tests": None}
    assert verdicts("pnpm -F a build && pnpm -F b test", 0, NO_PROJECT) == {"build": None, "tests": None}
    assert verdicts("pnpm -F nope test && tsc", 0, NO_PROJECT) == {"types": True}
