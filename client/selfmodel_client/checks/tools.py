"""The well-known tools and task runners, as data. Patterns are multi-line, and are compiled when first needed.

A pattern is tried on `output.plain` text, through `output.by_lines`, which turns each ^ into the line break before it.
"""

from typing import NamedTuple


class Format(NamedTuple):
    """What one tool prints."""

    clues: tuple[str, ...]  # The patterns are tried only on output that holds one of these.
    failed: str  # Only a run that fails prints this.
    passed: str = ""  # A run that passes prints this.
    # Each match is a mistake, with the group `text`, and `rule` if it has one. A failed test has the group `test`.
    mistakes: tuple[str, ...] = ()
    passes_in_parts: bool = False  # `passed` is said of each package, so it proves nothing unless the end is seen.
    every_failure: str = ""  # Each failure prints a line that starts like this.


class Tool(NamedTuple):
    domain: str
    commands: str  # Commas separate them. An option in a command may stand anywhere on the line.
    formats: tuple[Format, ...] = ()
    is_quiet: bool = False  # It may print nothing when it passes.


class Runner(NamedTuple):
    """A program that runs a project's tasks by name."""

    verbs: str = ""  # One of these may come before the task.
    valued: str = ""  # These options take the next word.
    takes_several: bool = False
    tells_failure: bool = True  # Its last lines say so when a task fails.


_GO_LINE = r"^(?:vet: )?\S+\.go:\d+:\d+: (?!too many errors|.* \([a-z\d_]+\)$)(?P<text>.+)"
_RUST_BODY = r"(?:\n(?!error|warning).+){1,60}?"
_PYTEST_COUNT = r"\d+ (?:subtests )?\w+"

PYTEST = Format(
    (" passed", " skipped", " failed", " error", "FAIL", "ERROR", "conftest"),
    rf"^(?:=+ )?(?:{_PYTEST_COUNT}, )*\d+ (?:failed|errors?)(?:, {_PYTEST_COUNT})* in \d"
    r"|^(?:FAILED|ERROR) \S+\.py\b|^\S+::\S+ FAILED"
    r"|^=+ (?:FAILURES|ERRORS) =|^FAIL Required test coverage|^ImportError while loading conftest",
    # After a line of exclamation marks, it counts only the tests that ran before it gave up.
    rf"^(?<!!!!\n)(?:=+ )?\d+ (?:passed|skipped)(?:, {_PYTEST_COUNT})* in \d",
    (r"^(?:FAILED|ERROR) (?P<test>\S+\.py(?:::\w+)*)", r"^(?P<test>\S+\.py(?:::\w+)+)\S* FAILED"),
)
UNITTEST = Format(
    ("Ran ", "FAIL"),
    r"^FAILED \([a-z ]+=\d|^=+\n(?:FAIL|ERROR): ",
    r"^Ran \d+ tests? in \S+\n+OK\b",
    (r"^(?:FAIL|ERROR): \w+ \((?P<test>[\w.]+)\)",),
)
RUFF = Format(
    ("-->", ".py", "Found ", "All checks", "ruff failed"),
    r"^Found \d+ errors?(?:\.$| \(\d+ fixed, [1-9])|^[A-Z]+\d{3,4} .+\n *--> |^\S+\.pyi?:\d+:\d+: [A-Z]+\d{3,4} "
    r"|^ruff failed$|\.pyi?:\n +\d+:\d+ +[A-Z]+\d{3,4} ",
    r"^All checks passed!|^Found \d+ errors? \(\d+ fixed, 0 remaining",
    (
        r"^(?:(?P<rule>[A-Z]+\d{3,4}) (?:\[\*\] )?|invalid-syntax: )(?P<text>.+)\n *--> ",
        r"^(?:\S+\.pyi?:\d+:\d+:| +\d+:\d+) +(?P<rule>[A-Z]+\d{3,4}):? (?:\[\*\] )?(?P<text>.+)",
    ),
)
PYTHON_LAYOUT = Format(
    ("format", "unchanged"),
    r"^\d+ files? would be reformatted|^[Ww]ould reformat|^unformatted: ",
    r"^\d+ files? (?:already formatted|would be left unchanged)",
    (r"^\d+ files? (?P<text>would be reformatted)",),
)
MYPY = Format(
    (": error: ", "source file", "errors prevented"),
    r"^Found \d+ errors? in \d+ files? \(|^\S+\.pyi?:\d+(?::\d+)?: error: ",
    r"^Success: no issues found",
    (r"^\S+\.pyi?:\d+(?::\d+)?: error: (?P<text>.+?)(?:  \[(?P<rule>[a-z-]+)\])?$",),
)
PYRIGHT = Format(
    (" - error: ", " warning"),
    r"^[1-9]\d* errors?, \d+ warnings?, \d|\.pyi?:\d+:\d+ - error: ",
    r"^0 errors, \d+ warnings?, \d",
    (r"\.pyi?:\d+:\d+ - error: (?P<text>.+?)(?:(?:\n[ \xa0]{2}[ \xa0].+?){0,30}? \((?P<rule>report\w+)\)$|$)",),
)
TSC = Format(
    ("error TS", "Found "),
    r"error TS\d+: |^Found \d+ errors? in (?:\d+ files\.|the same file|\S+:\d+$)",
    mistakes=(r"error (?P<rule>TS\d+): (?P<text>.+)",),
    every_failure="…): error TS",
)
ESLINT = Format(
    ("  error  ", " problem", "Error: ", "No ESLint", "Oops!"),
    r"^ +\d+:\d+ +error  |^✖ \d+ problems? \([1-9]|^\d+:\d+  Error: |^Oops! Something went wrong",
    r"^✖ \d+ problems? \(0 errors|^✔ No ESLint warnings",
    (r"^ *\d+:\d+ +(?:error +|Error: )(?P<text>\S+(?: \S+)*)(?: +(?P<rule>[\w@/-]+)$)?",),
    passes_in_parts=True,
)
ESLINT_WARNINGS = Format(
    ("too many warnings",),
    r"^ESLint found too many warnings",
    mistakes=(r"^ +\d+:\d+ +warning +(?P<text>\S+(?: \S+)*) +(?P<rule>[\w@/-]+)$",),
)
BIOME = Format(
    ("━━", "Checked "),
    r"Some errors were emitted while|^Checked \d+ files? in .*\nFound \d+ errors?\.",
    r"^Checked \d+ files? in ",
    (r"^\S+ (?P<rule>(?:lint|assist)/[\w/]+) .*━\n\s+[×✖] (?P<text>.+)", r"^\S+ format ━+\n\s+[×✖] (?P<text>.+)"),
    passes_in_parts=True,
)
OXLINT = Format(
    (" and ", "): "),
    r"^Found \d+ warnings? and [1-9]\d* errors?\.|^(?:  [x×]|\S+: error) [\w-]+\([\w/-]+\): ",
    r"^Found \d+ warnings? and 0 errors\.",
    (r"^(?:  [x×]|\S+: error) [\w-]+\((?P<rule>[\w/-]+)\): (?P<text>.+?)(?: help: |$)",),
)
PRETTIER = Format(
    ("ode style",),
    r"^\[warn\] Code style issues found",
    r"^All matched files use Prettier code style",
    (r"^\[warn\] (?P<text>Code style issues found)",),
)
JEST = Format(
    ("Test Suites:", "Tests:", "●", "threshold", "No tests"),
    r"^Test(?: Suite)?s: +\d+ failed|^  ● (?:.+ › |Test suite failed)|^Jest: .*threshold"
    r"|^No tests found, exiting with code 1",
    r"^Test Suites: (?:\d+ skipped, )?\d+ passed",
    (r"^  ● (?!Console$|Test suite failed)(?P<test>.+)",),
)
VITEST = Format(
    ("Test Files", " FAIL  ", "Tests  ", "Errors  ", "No test", "Startup"),
    r"^ *(?:Test Files|Tests)  \d+ failed|^ FAIL  .+(?: > | \]$)|^ +Errors  \d+ error"
    r"|^No test files found, exiting with code 1|⎯ Startup Error ⎯",
    r"^ *Test Files  \d+ passed",
    (r"^ FAIL  (?:\|\S+\| | \S+  )?(?P<test>.+?)(?: \[ \S+ \])?$",),
)
BUN = Format(
    (" fail", "(fail)"),
    r"^ *[1-9]\d* fail$|^\(fail\) |^ *0 fail\n *\d+ errors?$",
    r"^ *0 fail$",
    (r"^\(fail\) (?P<test>.+?)(?: \[[\d.]+m?s\])?$",),
)
NODE_TEST = Format(
    (" fail ", "not ok", "failing tests"),
    r"^[#ℹ] (?:fail|cancelled) [1-9]|^✖ failing tests:",
    r"^[#ℹ] fail 0$",
    (r"^not ok \d+ - (?P<test>.+)", r"^test at \S+\n✖ (?P<test>.+?)(?: \([\d.]+ms\))?$"),
)
PLAYWRIGHT = Format(
    (" passed (", " failed\n"),
    r"^  \d+ failed\n    \S.* › ",
    r"^\n(?:  \d+ skipped\n)?  \d+ passed \(",
    (r"^  (?:\d+\)| ) (?:\[.+?\] › )?\S+:\d+:\d+ › (?P<test>[^─\n]*[^─\s])",),
)
NEXT = Format(
    ("Failed to ", "rror", "(Static)", "(Dynamic)", "exited with code"),
    r"^(?:Failed to (?:compile|type check)\.|> Build (?:error occurred|failed)|Export encountered (?:an )?error"
    r"|Error occurred prerendering|.{0,3}Next\.js build worker exited with code: [1-9])",
    r"^. +\((?:Static|Dynamic)\) +\w",
    (r"^(?:Error: )?(?P<text>(?:Type error|Module not found): .+)",),
)
VITE = Format(("uilt in", "during build"), r"^error during build:", r"^✓ built in ")
GO_COMPILER = Format(
    (".go:", "import cycle", "go: updates", "no Go files"),
    r"^# \S.*\n\S+\.go:\d+:\d+: |^go: updates to go\.mod needed|^no Go files in |^.*import cycle not allowed$"
    r"|^\S+\.go:\d+:\d+: (?:too many errors|no required module|missing go\.sum|package \S+ is not in)",
    mistakes=(_GO_LINE, r"(?P<text>import cycle not allowed|updates to go\.mod needed)"),
)
# Vet's findings look like the compiler's, but do not follow a heading such as "# package".
GO_VET = Format(
    (".go:",),
    r"^vet: |^# \[\S+\]$"
    r"|\A(?![\s\S]*^# )[\s\S]*?^\S+\.go:\d+:\d+: (?!no required|missing go|package )(?!.* \([a-z\d_]+\)$)",
    mistakes=(_GO_LINE,),
)
GO_TEST = Format(
    ("FAIL", "ok  ", "PASS"),
    r"^(?:FAIL(?:\t|$)| *--- FAIL: )",
    r"^(?:ok  \s|PASS$)",
    (r"^ *--- FAIL: (?P<test>[^\s/]+)",),
    every_failure="FAIL\t",
    passes_in_parts=True,
)
GOLANGCI_LINT = Format(
    (" issues", ".go:", "due to an error"),
    r"^[1-9]\d* issues:$|^\S+\.go:\d+(?::\d+)?: .+ \([a-z][a-z\d_]+\)$"
    r"|^The command is terminated due to an error: (?!unknown)",
    r"^0 issues\.",
    (
        # It reports the compiler's errors as the linter "typecheck", which is no rule.
        r"^\S+\.go:\d+(?::\d+)?: (?!: #)(?P<text>.+) \((?:typecheck|(?P<rule>[a-z][a-z\d_]+))\)$",
        r"^\* (?!typecheck)(?P<text>(?P<rule>[a-z][a-z\d_]+)): \d+$",
    ),
)
RUSTC = Format(
    ("error", "Finished "),
    r"^error\[E\d+\]: "
    r"|^error: (?:could not compile |failed to (?:parse manifest|select a|run custom)|no matching package)"
    r"|^error: .+\n +--> \S*Cargo\.toml",
    r"^ +Finished .* target\(s\) in ",
    (
        r"^error\[(?P<rule>E\d+)\]: (?P<text>.+)",
        rf"^error: (?P<text>.+)(?=\n +--> )(?:{_RUST_BODY}(?:index\.html#|#\[allow\((?!clippy))(?P<rule>\w+))?",
    ),
    every_failure="error: could not compile",
    passes_in_parts=True,
)
CLIPPY = Format(("rust-clippy",), rf"^error: .+{_RUST_BODY}rust-clippy")
RUSTFMT = Format(("Diff in ",), r"^Diff in \S+\.rs", mistakes=(r"^(?P<text>Diff in \S+\.rs)",))
CARGO_TEST = Format(
    ("test result: ", "FAIL", "test failed", "tests run", "test run"),
    r"^test result: FAILED|^test \S+ \.\.\. FAILED|^error: (?:(?:doc)?test|test run) failed",
    r"^test result: ok\.|^ +Summary \[.*\] \d+ tests? run: \d+ passed",
    (r"^test (?P<test>\S+) \.\.\. FAILED", r"^---- (?P<test>\S+) stdout ----", r"^ +FAIL \[.*\] .* (?P<test>\S+)$"),
    every_failure="test result: FAILED",
    passes_in_parts=True,
)
# Any other tool's mistakes. These lines give no verdict, since a warning looks the same.
ANY_TOOL = (
    r"^\S+:\d+(?::\d+)?: (?!warning|note|\s)(?:(?:fatal )?error: )?(?:(?P<rule>[A-Z]+\d{3,4}):? )?(?P<text>.+ .+)"
)

TOOLS = (
    Tool("tests", "pytest, py.test", (PYTEST,)),
    Tool("tests", "unittest, manage.py test, django test", (UNITTEST,)),
    Tool("tests", "jest, react-scripts test", (JEST,)),
    Tool("tests", "vitest", (VITEST,)),
    Tool("tests", "bun test", (BUN,)),
    Tool("tests", "node --test, tsx --test", (NODE_TEST,)),
    Tool("tests", "go test, gotestsum", (GO_TEST, GO_COMPILER)),
    Tool("tests", "cargo test, cargo t, cargo nextest run", (CARGO_TEST, RUSTC)),
    Tool("tests", "playwright test", (PLAYWRIGHT,)),
    Tool("tests", "cypress run, mocha, deno test, rspec, rails test, phpunit, bats, ctest"),
    Tool("tests", "dotnet test, swift test, mix test, flutter test, dart test, tox, nox, hatch test"),
    Tool("lint", "ruff check, flake8", (RUFF,), is_quiet=True),
    Tool("lint", "ruff format --check, black --check", (PYTHON_LAYOUT,)),
    Tool("lint", "eslint, next lint", (ESLINT, ESLINT_WARNINGS), is_quiet=True),
    Tool("lint", "biome check, biome lint, biome ci", (BIOME,)),
    Tool("lint", "prettier --check", (PRETTIER,)),
    Tool("lint", "go vet, staticcheck", (GO_VET, GO_COMPILER), is_quiet=True),
    Tool("lint", "golangci-lint run", (GOLANGCI_LINT,), is_quiet=True),
    Tool("lint", "cargo clippy", (RUSTC, CLIPPY), is_quiet=True),
    Tool("lint", "oxlint", (OXLINT,), is_quiet=True),
    Tool("lint", "cargo fmt --check", (RUSTFMT,), is_quiet=True),
    Tool("lint", "pylint, stylelint, deno lint, rubocop, shellcheck, pre-commit run"),
    Tool("types", "mypy", (MYPY,)),
    Tool("types", "pyright, basedpyright", (PYRIGHT,)),
    Tool("types", "tsc, tsgo, vue-tsc", (TSC,), is_quiet=True),
    Tool("types", "ty check, pyrefly check, svelte-check, deno check"),
    Tool("build", "go build", (GO_COMPILER,), is_quiet=True),
    Tool("build", "cargo build, cargo check", (RUSTC,), is_quiet=True),
    Tool("build", "vite build", (VITE, TSC)),
    Tool("build", "next build", (NEXT, TSC, ESLINT)),
    Tool("build", "bun build, uv build, poetry build, dotnet build, swift build, cmake --build"),
)
# With one of these arguments, a tool or a task checks nothing, or never ends. Some hold for one program only.
NO_CHECK = {
    *("--help", "-h", "--version", "--init", "--watch", "--collect-only", "--co", "--list", "-list", "--listTests"),
    *("--show", "--showConfig", "--print-config", "--dry-run", "--exit-zero", "--no-run"),
    *("make -n", "tsc -v", "eslint -v", "go -c", "vitest list", "--dry", "just -n", "turbo --graph"),
    *("pytest -V", "pytest --fixtures", "pytest --markers", "pytest --setup-plan", "tox -l", "tox list", "nox -l"),
    *("ruff --show-settings", "ruff --show-files", "ruff --add-noqa", "ruff --fix-only", "mypy -V", "vitest init"),
    *("go -n", "mise -n", "task -n", "task --summary", "turbo ls"),
}
# These options run only some of the tests, so a pass with one of them undoes no failure without it.
FEWER_TESTS = {"-short", "--lib", "--bins", "--doc", "--ignored", "--onlyChanged", "--changed", "--only-changed"}

# The first that is found in a task's name gives its domain. A name's words are separated by dashes or dots here.
TASKS = {
    "": r"\b(?:watch|install|setup|clean|seed|migrate|deps|start|stop|up|down|generate|reset)\b|\.[cm]?[jt]sx?$",
    "types": r"\b(?:type-?checks?|check-?types?|tsc|mypy|pyright)\b|^(?:test-|lint-)?(?:types|typing)$",
    "lint": r"\b(?:(?:es)?lint|clippy|vet|ruff)\b|\b(?:format|fmt|prettier)-check\b|^check(?:-(?:all|format|fmt))?$",
    "build": r"^(?:build|compile)",
    "tests": r"\b(?:(?:py|vi|unit)?tests?|jest|e2e)\b|-check-tests?$|^t$",
}
# A script with one of these names is a task, if it ends in .sh or is in the project's folder of scripts.
SCRIPTS = ("test", "tests", "run-tests", "run_tests", "lint", "typecheck", "build")
_PACKAGES = "--filter -F --prefix -C --dir --cwd --workspace"
RUNNERS = {
    "npm": Runner("run run-script", f"{_PACKAGES} -w", tells_failure=False),
    "pnpm": Runner("run", _PACKAGES),
    "yarn": Runner("run", f"{_PACKAGES} workspace", tells_failure=False),
    "bun": Runner("run", _PACKAGES),
    "deno": Runner("task", tells_failure=False),
    "turbo": Runner("run", _PACKAGES, takes_several=True),
    "nx": Runner("run run-many affected", "-p --projects", tells_failure=False),
    "make": Runner("", "-C -f --directory --file", takes_several=True),
    "just": Runner("", "-f -d --justfile --working-directory"),
    "mise": Runner("run r", "-C --cd -E --env"),
    "task": Runner("", "-d -t --dir --taskfile", takes_several=True),
    **dict.fromkeys(("poe", "rake", "composer"), Runner("run", tells_failure=False)),
    **dict.fromkeys(("gradle", "gradlew", "mvn", "mvnw"), Runner("", "-x -p -pl -f --tests", True, False)),
}
# What runners print when they start a task, and when one fails. A group holds the task's name.
TASK_STARTED = r"^(?:\[([\w:.-]+)\] \$ |> \S+@\S* ([\w:.-]+)|> ([\w:.-]+)\n> )"
TASK_FAILED = (
    r"^(?:\[([\w:.-]+)\] ERROR task failed|(?:mise )?ERROR task failed"
    r"|g?make(?:\[\d+\])?: \*\*\* \[(?:\S+: )?(\S+)\] Error"
    r'|error: (?:script "(\S+)"|"\S+") exited with|error: [Rr]ecipe `(\S+)` failed|task: Failed to run task "(\S+)"'
    r"|.?ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\W+\S+ (\S+): `"
    r"|.?(?:ELIFECYCLE|ERR_PNPM_RECURSIVE_\w+_FAIL)|npm (?:error|ERR!) (?:Lifecycle script `(\S+)`|code ELIFECYCLE)"
    r"|error Command failed with exit code| ?ERROR +run failed|Failed: +\S+#([\w:.-]+)$|.* Exited with code [1-9])"
)
TASK_FAILED_CLUES = ("ERR", "rror", "ELIFECYCLE", "Failed", "Exited")
# Runners print these, and may end well, when they find nothing to run.
NOTHING_RAN = ("No projects matched the filters in", "None of the selected packages has", "No tasks were executed")
# Go and pytest print these when a filter matches no test. Go then passes and pytest fails, with nothing tested.
NO_TEST_MATCHED = (
    r"^ok .*\[no tests to run\]$|^(?:testing: )?warning: no tests to run\nPASS$"
    r"|^(?:=+ )?\d+ deselected(?:, \d+ warnings?)? in .*"
)
NO_TEST_MATCHED_CLUES = ("no tests to run", " deselected")

# These wrappers take a container's name first.
CONTAINERS = ("docker exec", "docker compose exec", "docker compose run", "docker-compose exec", "docker-compose run")
# These start another program. Each has the options that take the next word.
_UV = "--with --python -p --project --directory --extra --group --package --env-file --from"
WRAPPERS = {
    **dict.fromkeys(("if", "!", "time", "nohup", "command", "exec", "sudo", "xvfb-run", "cross-env", "corepack"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "pixi run", "bundle exec", "go tool"), ""),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec"), "-p --package -w"),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), _UV),
    **dict.fromkeys(("timeout", "gtimeout"), "-k -s"),
    **dict.fromkeys(("mise exec", "mise x"), "-C"),
    **dict.fromkeys(("python", "coverage run"), "-W -X"),
    **dict.fromkeys(CONTAINERS, "-e --env -w --workdir -u --user -v --volume"),
    "xargs": "-I -n -P",
    "env": "-u -C",
    "nice": "-n",
    "dotenv": "-e -f",
    "conda run": "-n -p",
}
