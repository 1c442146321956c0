"""What shells and programs say when a command is wrongly written, as data."""

from typing import NamedTuple

from selfmodel_client.shared import remedies


class Complaint(NamedTuple):
    kind: str
    clues: tuple[str, ...]  # The pattern is tried only on output whose lower case holds one of these.
    pattern: str  # A group holds the word that is complained of, which must be in the command.
    text: str  # This is the same in every session, whatever the paths were. It may hold that {word}.
    programs: tuple[str, ...] = ()  # If the complaint names no word, it is of the only call to one of these.


QUOTING, PROGRAM, OPTION, VALUE, TASK, USAGE = "quoting", "program", "option", "value", "task", "usage"
TARGET = "target"  # The file, test or package to work on does not exist.

_SHELL = r"^(?:\S*/)?-?(?:(?:ba|da|z)?sh|\(eval\)):(?: ?(?:-c|eval|line \d+|\d+):)* "
_OPTION = r"""[`'"‘]?(-{0,2}\w[\w-]*)"""
_NAME = r"""[`'"‘]?(\w[\w:.-]*\w)"""

NO_MATCHES = Complaint(
    QUOTING,
    ("no matches found", "bad pattern"),
    rf"{_SHELL}(?:no matches found|bad pattern): (.+)",
    "no matches found: zsh takes an unquoted argument for a pattern",
)
BRACKETS = Complaint(
    QUOTING,
    ("unexpected", "parse error", "unknown file attr", "unknown sort", "number expected", "missing end of"),
    rf"""{_SHELL}(?:(?:syntax error near unexpected token|parse error near) `[()]'|Syntax error: "\(" unexpected"""
    r"|unknown file attribute|unknown sort specifier|number expected|missing end of string)",
    remedies.UNQUOTED_BRACKETS,
)
NO_PACKAGE = Complaint(
    TARGET,
    ("no projects matched", "no package", "no workspaces", "package id spec"),
    r"^(?:No projects matched the filters in|\s*[x×] No package found with name|error: No packages matched the filter"
    r"|npm (?:error|ERR!) No workspaces found|error: package ID specification \S+ did not match)",
    "no package has that name",
)
NOT_EXECUTABLE = Complaint(
    PROGRAM,
    ("permission denied",),
    rf"{_SHELL}(?:permission denied: (\S+)|(\S+): Permission denied)$",
    remedies.NOT_EXECUTABLE,
)
NEEDS_OPTION = Complaint(
    OPTION,
    ("required", "missing option"),
    r"(?:error: the following arguments are required: (?:-\w/)?|^Error: Missing option '(?:-\w' / ')?"
    r"""|^Error: required flag\(s\) "|^error: required option '(?:-\w, )?)(-{1,2}\w[\w-]*|(?<=")[\w-]+)""",
    "the option {word} is required",
)
UNKNOWN_OPTION = Complaint(
    OPTION,
    ("option", "flag", "argument"),
    r"(?i)\b(?:(?:unknown|unrecognized|invalid|illegal|unexpected|no such|bad)(?: shorthand| compiler| cli)?"
    rf" (?:option|flag|arguments?)|flag provided but not defined)(?::| --)? {_OPTION}",
    "unknown option {word}",
)
COMPLAINTS = (
    NO_MATCHES,
    BRACKETS,
    NO_PACKAGE,
    NOT_EXECUTABLE,
    NEEDS_OPTION,
    Complaint(
        TARGET,
        ("not found", "no such file", "target named", "no tests found", "no test files found"),
        r"^ERROR: (?:file or directory not found: |not found: \S*/)(\S+)|^error: no \w+ target named `(\S+)`"
        r"|^(\S+): error: Cannot read file: No such|^mypy: can't read file '(\S+)'"
        r"|^E902 No such file.*\n *--> ([^:\s]+)"
        r"|^Pattern: ([^|\s]+)\S* - 0 matches|^No test files found.*\s+filter: +([^,\s]+)",
        "no such file or test",
    ),
    Complaint(VALUE, ("unexpected argument",), r"^error: unexpected argument '(\w\S*)' found", "an argument too many"),
    Complaint(QUOTING, ("= not found",), rf"{_SHELL}(=+) not found", "zsh takes an unquoted == for a command"),
    Complaint(
        QUOTING,
        ("unmatched", "unexpected eof", "unterminated quoted"),
        rf"""{_SHELL}(?:unmatched ['"`]|unexpected EOF while looking for matching|Syntax error: Unterminated quoted)""",
        "syntax error: a quote is not closed",
    ),
    Complaint(
        PROGRAM,
        ("not found",),
        rf"{_SHELL}(?:command not found: (\S+)|(\S+): (?:command )?not found)$",
        "command not found",
    ),
    Complaint(
        PROGRAM,
        ("no module named", "failed to spawn"),
        r"^\S*python[\d.]*: No module named (\w+)$|^error: Failed to spawn: `(\S+)`",
        "not installed in that environment",
    ),
    UNKNOWN_OPTION,
    Complaint(
        TASK,
        ("script", "no rule", "recipe", "no task", "not find task", "not found", "does not exist"),
        rf"(?i)(?:missing script:|script not found|no rule to make target|does not contain recipes?|no task"
        r"|none of the (?:selected )?packages has an?"
        rf"|could not find task|(?:\W command|error command|task: task)(?= \S+ (?:not found|does not exist))) {_NAME}",
        "no task named {word}",
    ),
    Complaint(
        TASK,
        ("command", "invalid choice"),
        rf"(?i)(?:(?:unknown|no such|unrecognized) (?:sub)?command:?|invalid choice:) {_NAME}"
        r"|^git: '(\S+)' is not a git command|^go (\S+): unknown command",
        "unknown command {word}",
    ),
    Complaint(VALUE, ("file type",), r"unrecognized file type: (\w+)", "unknown file type {word}"),
    Complaint(VALUE, ("json field",), r'^Unknown JSON field: "(\w+)"', "unknown JSON field {word}"),
    Complaint(USAGE, ("jq: error",), r"^jq: error: syntax error", "syntax error in the filter", ("jq",)),
    Complaint(USAGE, ("jq expression",), r"^failed to parse jq expression", "syntax error in the --jq filter", ("gh",)),
    Complaint(USAGE, ("sed: ",), r"^sed: (?:\d+: \"|-e expression #)", "the script cannot be read", ("sed",)),
    Complaint(
        USAGE,
        ("regex parse", "grep: "),
        r"^(?:rg: )?regex parse error|^grep: (?:Unmatched|Invalid (?:reg|range|prec)|.* not balanced|repetition-op)",
        "the regular expression cannot be read",
        ("grep", "rg"),
    ),
    Complaint(
        USAGE,
        ("package.json", "cargo.toml", "main module", "go.mod file"),
        r"^npm (?:error|ERR!) enoent Could not read package\.json|ERR_PNPM_NO_\w+_MANIFEST"
        r"|^error: could not find `Cargo|^go: (?:cannot find main module|go\.mod file not found)",
        "started outside its project's folder",
        ("npm", "pnpm", "cargo", "go"),
    ),
    Complaint(USAGE, ("usage: git",), r"^usage: git ", "the arguments do not fit its usage", ("git",)),
    Complaint(
        USAGE, ("no upstream",), r"^fatal: The current branch \S+ has no upstream", "no upstream branch", ("git push",)
    ),
    Complaint(
        USAGE,
        ("paths are ignored",),
        r"^The following paths are ignored by one of your \.gitignore",
        "the path is ignored by .gitignore",
        ("git add",),
    ),
    Complaint(
        USAGE,
        ("externally-managed",),
        r"^error: externally-managed-environment",
        "this Python is externally managed",
        ("pip", "pip3"),
    ),
)
