"""Real compilers, linters, test runners, task runners and shells, with their default settings."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from selfmodel_client.checks.commands import Command
from selfmodel_client.checks.misuse import misuses
from selfmodel_client.checks.verdicts import judge

from tests.tools.conftest import INSTALLED

# In each file, «a¦b» is a in the project that passes, and b in the one that fails.
PYTHON = {
    "cart.py": '«¦import os\n\n\n»def total() -> int:\n    return «2¦"2"»«¦ »\n',
    "test_cart.py": "import unittest\n\nfrom cart import total\n\n\nclass Cart(unittest.TestCase):\n"
    "    def test_total(self):\n        assert total() == 2\n",
}
SUITE = 'describe("cart", () => { test("adds up", () => { «¦throw new Error("no")» }); test("is", () => {}) })'
WEB = {
    "package.json": '{"name": "shop", "version": "1.0.0"}',
    "tsconfig.json": "{}",
    "eslint.config.js": 'module.exports = [{ rules: { "no-debugger": "error" } }]',
    "cart.ts": 'export const total: number = «2¦"2"»;\n',
    "page.js": "«¦debugger\n»export const page = 1;\n",
    "index.html": '<script type="module" src="./«page¦absent».js"></script>',
}
GO = {
    "go.mod": "module shop\n\ngo 1.22\n",
    "cart.go": 'package shop\n\nimport "os"\n\nfunc Total() (n int) {\n\t«_ = ¦»os.Remove("x")\n«¦\tn = n\n»'
    "\treturn «2¦3»\n}\n",
    "cart_test.go": 'package shop\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) {\n'
    '\tif Total() != 2 {\n\t\tt.Fatal("no")\n\t}\n}\n',
}
BROKEN_GO = GO | {"more.go": "package shop\n\nvar More = «1¦absent»\n"}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn total() -> i32 {\n    «2¦let spare = 1;\n    return 3;»\n}\n\n"
    "#[test]\nfn adds_up() {\n    assert_eq!(total(), 2);\n}\n",
}
BROKEN_RUST = RUST | {"src/lib.rs": 'pub fn total() -> i32 {\n    «2¦"2"»\n}\n'}
NEXT = {
    "package.json": "{}",
    "next.config.js": 'module.exports = { turbopack: { root: "/" } }',  # Its packages are behind a link.
    "app/layout.js": "export default function Layout({ children }) { return <html><body>{children}</body></html> }",
    "app/page.js": '«¦import "./absent"; »export default function Page() { return <p /> }',
}
PLAYWRIGHT = {"a.spec.js": f"import {{test}} from '@playwright/test'; test.{SUITE}"}
JEST, VITEST = WEB | {"cart.test.js": SUITE}, WEB | {"a.test.js": f"import {{describe, test}} from 'vitest'; {SUITE}"}

MAJOR = "unexpected character 'o' while parsing major version number"

# Each has a command, its domain, its project, and the rules or other mistakes that its failure must name.
TOOLS = [
    ("pytest", "tests", PYTHON, ["test_cart.py::Cart::test_total failed"]),
    ("pytest -q --tb=short", "tests", PYTHON, ["test_cart.py::Cart::test_total failed"]),
    ("python -m pytest -v", "tests", PYTHON | {"test_b.py": "«¦import absent»"}, ["test_b.py failed"]),
    ("pytest -x", "tests", PYTHON | {"conftest.py": "«¦import absent»"}, []),
    ("python -m unittest", "tests", PYTHON, ["test_cart.Cart.test_total failed"]),
    ("ruff check .", "lint", PYTHON, ["F401"]),
    ("ruff check --output-format concise", "lint", PYTHON, ["F401"]),
    ("ruff format --check", "lint", PYTHON, ["would be reformatted"]),
    ("ruff check cart.py", "lint", PYTHON | {"ruff.toml": "«¦nonsense»"}, []),
    ("mypy cart.py", "types", PYTHON, ["return-value"]),
    ("pyright", "types", PYTHON, ["reportReturnType"]),
    ("tsc --noEmit", "types", WEB, ["TS2322"]),
    ("tsc --noEmit --pretty", "types", WEB, ["TS2322"]),
    ("eslint .", "lint", WEB, ["no-debugger"]),
    ("eslint page.js", "lint", WEB | {"eslint.config.js": "module.exports = «[{}]¦absent»"}, []),
    ("biome lint page.js", "lint", WEB, ["lint/suspicious/noDebugger"]),
    ("prettier --check page.js", "lint", WEB, ["Code style issues found"]),
    ("vite build", "build", WEB, []),
    ("next build", "build", NEXT, ["Module not found: Can't resolve './absent'"]),
    ("oxlint -D no-debugger", "lint", WEB, ["no-debugger"]),
    ("playwright test", "tests", PLAYWRIGHT, ["cart › adds up failed"]),
    ("jest", "tests", JEST, ["cart › adds up failed"]),
    ("vitest run", "tests", VITEST, ["a.test.js > cart > adds up failed"]),
    ("bun test", "tests", JEST, ["cart > adds up failed"]),
    (
        "node --test",
        "tests",
        {"a.test.mjs": f"import {{describe, test}} from 'node:test'; {SUITE}"},
        ["adds up failed"],
    ),
    ("go test ./...", "tests", GO, ["TestTotal failed"]),
    ("go test -v ./...", "tests", BROKEN_GO, ["undefined: absent"]),
    ("go build ./...", "build", BROKEN_GO, ["undefined: absent"]),
    ("go build .", "build", GO | {"more.go": 'package shop\n«¦import _ "shop"»'}, ["import cycle not allowed"]),
    ("go vet ./...", "lint", GO, ["self-assignment of n"]),
    ("go vet .", "lint", BROKEN_GO, ["undefined: absent"]),
    ("golangci-lint run", "lint", GO, ["errcheck", "govet"]),
    ("golangci-lint run .", "lint", BROKEN_GO, ["undefined: absent"]),
    ("cargo test", "tests", RUST, ["adds_up failed"]),
    ("cargo test -q", "tests", BROKEN_RUST, ["E0308"]),
    ("cargo fmt --check", "lint", RUST | {"src/lib.rs": "fn «¦ »a() {}\n"}, ["Diff in src/lib.rs"]),
    ("cargo build", "build", BROKEN_RUST, ["E0308"]),
    ("cargo check", "build", RUST | {"Cargo.toml": RUST["Cargo.toml"].replace("0.1.0", "«0.1.0¦one»")}, [MAJOR]),
    ("cargo clippy -- -D warnings", "lint", RUST, ["unused_variables", "needless_return"]),
]
TASKS = {"lint": "ruff check .", "test": "python -m unittest", "build": "sh own.sh"}
RUNNERS = PYTHON | {
    "own.sh": "echo packing; exit «0¦3»",
    "Makefile": "".join(f"{name}:\n\t{line}\n" for name, line in TASKS.items()),
    "justfile": "".join(f"{name}:\n\t{line}\n" for name, line in TASKS.items()),
    "mise.toml": "[tasks]\n" + "".join(f'{name} = "{line}"\n' for name, line in TASKS.items()),
    "package.json": json.dumps({"name": "shop", "version": "1.0.0", "scripts": TASKS}),
}
TURBO = RUNNERS | {
    "turbo.json": json.dumps({"tasks": {name: {"cache": False} for name in TASKS}}),
    "package.json": json.dumps({"name": "shop", "packageManager": "npm@11.0.0", "scripts": TASKS}),
}


@pytest.fixture
def shell(tmp_path_factory):
    """Makes a project, and returns a function that runs a line there as an agent does."""
    home = tmp_path_factory.getbasetemp()
    folders = [
        *(INSTALLED / each for each in ("node_modules/.bin", "node/bin", "checks/bin")),
        Path(sys.executable).parent,
    ]
    env = {"PATH": ":".join([*map(str, folders), "/usr/bin", "/bin"]), "HOME": str(home)}
    # Go's cache is slow to fill, so the workers share it. They must not share golangci-lint's lock.
    env |= {"GOCACHE": str(home.parent / "go-cache"), "TMPDIR": str(home)}

    def project(files, passes=True, program="bash", **more):
        folder = tmp_path_factory.mktemp("shop")
        if files in (VITEST, NEXT, PLAYWRIGHT):
            (folder / "node_modules").symlink_to(INSTALLED / "node_modules")
        for name, text in files.items():
            start, *choices = text.replace("»", "«").split("«")
            parts = [each if n % 2 else each.split("¦")[not passes] for n, each in enumerate(choices)]
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(start + "".join(parts))

        def run(line, given=""):
            options = {"cwd": folder, "env": env | more | {"MISE_TRUSTED_CONFIG_PATHS": str(folder)}, "text": True}
            done = subprocess.run(
                [program, "-c", line], input=given, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
            )
            return Command("1", line, done.returncode, done.stdout)

        return run

    return project


def verdicts(command):
    return {check.domain: check.passed for check in judge(command)}


# Some tools print less when they find themselves in an agent's shell.
@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize(
    ("line", "domain", "files", "names", "env"),
    [
        pytest.param(*tool, env, id=" ".join([*env, tool[0]]))
        for tool in TOOLS
        for env in ({}, {"CLAUDECODE": "1"})[: 1 + (tool[2] in (JEST, VITEST) or "oxlint" in tool[0])]
    ],
)
def test_a_tools_output_gives_its_result_and_its_mistakes(shell, line, domain, files, names, env, passes):
    run = shell(files, passes, **env)
    whole = run(line)
    assert (whole.status == 0) == passes, whole.output
    [check] = judge(whole, root=run("pwd").output.strip())
    assert check[:2] == (domain, passes)
    assert [each.rule or each.text for each in check.mistakes] == ([] if passes else names), whole.output

    def through(pipe):
        return verdicts(run(pipe, whole.output)._replace(line=f"{line} 2>&1 | {pipe}"))[domain]

    for pipe in ("cat", "tail -20", "head -200"):
        assert through(pipe) == passes, f"{pipe}\n{whole.output}"
    for pipe in ("tail -1", "tail -3", "head -1", "head -5", "grep -i pass", "grep ok", "grep -v rror", "wc -l"):
        assert through(pipe) in (passes, None), f"{pipe}\n{whole.output}"


@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize("runner", ["make", "just", "mise run", "npm run", "pnpm", "bun run", "turbo run"])
def test_a_task_is_judged_by_the_tool_inside_it_or_by_its_runner(shell, runner, passes):
    run = shell(TURBO if "turbo" in runner else RUNNERS, passes)
    chain = run(f"{runner} lint && {runner} test")
    assert verdicts(chain) == ({"lint": True, "tests": True} if passes else {"lint": False}), chain.output
    both = run(f"{runner} lint 2>&1 | tail -40; {runner} test 2>&1 | tail -40")
    assert [(check.passed, check.pattern) for check in judge(both)] == [
        (passes, "" if passes else pattern)
        for pattern in ("F401: `os` imported but unused", "test_cart.Cart.test_total failed")
    ], both.output
    own = run(f"{runner} build 2>&1 | tail")
    assert verdicts(own) == {"build": None if runner == "npm run" else passes}, own.output
    absent = run(f"{runner} typecheck")
    assert judge(absent) == [], absent.output
    assert misuses([absent])[0].mistake.text == f"{runner.split()[0]}: no task named typecheck"


@pytest.mark.parametrize(("runner", "files"), [("jest", JEST), ("vitest run", VITEST)])
def test_a_test_file_that_does_not_exist_is_a_misuse_and_no_failure(shell, runner, files):
    absent = shell(files)(f"{runner} src/absent.test.js")
    assert judge(absent) == [], absent.output
    assert [each.mistake.text.endswith("no such file or test") for each in misuses([absent])] == [True]


@pytest.mark.parametrize(
    ("line", "files", "expected"),
    [
        ("go build ./... && go vet ./... && go test ./...", GO, {"build": True, "lint": False}),
        ("go build ./... && go vet ./... && go test ./...", BROKEN_GO, {"build": False}),
        ("cargo build && cargo clippy -- -D warnings && cargo test", RUST, {"build": True, "lint": False}),
        ("cargo clippy && cargo test", RUST, {"lint": True, "tests": False}),
        ("cargo check && cargo test", BROKEN_RUST, {"build": False}),
        ("eslint eslint.config.js && tsc --noEmit && jest", JEST, {"lint": True, "types": False}),
    ],
)
def test_a_chain_blames_the_step_that_failed(shell, line, files, expected):
    command = shell(files, passes=False)(line)
    assert verdicts(command) == expected, command.output


@pytest.mark.parametrize("program", ["bash", "zsh"])
@pytest.mark.parametrize(
    ("failed", "worked"),
    [
        ("git add app/(shop)/[id]/page.tsx", "git add 'app/(shop)/[id]/page.tsx'"),
        ("ls app/(shop)", 'ls "app/(shop)"'),
        ("git status --brief", "git status --short"),
        ("git diff --no-such", "git diff"),
        ("ls -y app", "ls -l app"),
        ("pytest --quick", "pytest -q"),
        ("ruff check --quick", "ruff check"),
        ("go test -quick", "go test"),
        ("go tset", "go test"),
        ("cargo biuld", "cargo build"),
        ("tsc --noEmit --quick", "tsc --noEmit"),
        ("eslint --quick page.js", "eslint page.js"),
    ],
)
def test_a_real_complaint_is_a_misuse(shell, program, failed, worked):
    run = shell(PYTHON | GO | RUST | WEB | {"app/(shop)/[id]/page.tsx": ""}, program=program)
    turn = [run(line) for line in ("git init", f"cd . && {failed}", worked)]
    assert [each.mistake[2:4] for each in misuses(turn)] == [(failed, worked)], turn
