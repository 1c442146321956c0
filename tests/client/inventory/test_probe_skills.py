import sys

import pytest


def requiring(rules, key="openclaw"):
    return f"description: Reads PDFs\nmetadata: {{{key}: {rules}}}"


@pytest.mark.parametrize(
    ("frontmatter", "description"),
    [
        ("description: >\n  Reads\n  PDFs", "Reads PDFs"),
        ("description: Reads PDFs\ncreated: 2026-01-05", "Reads PDFs"),
        ("description: Use when: a PDF comes in", "Use when: a PDF comes in"),
        ("description: `pdftotext` wrapper", "`pdftotext` wrapper"),
        ("description: 2026-01-05", "2026-01-05"),
        ("description: Reads PDFs\nmetadata: just words", "Reads PDFs"),
        ("description: " + "x" * 3000, "x" * 1024),
    ],
    ids=range(7),
)
def test_frontmatter_that_agents_load_gives_an_available_skill(machine, frontmatter, description):
    machine.skill("pdf", frontmatter)
    item = machine.survey()["skill:pdf"]
    assert (item["available"], item["description"]) == (True, description)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(machine, encoding):
    text = "---\r\nname: menu\r\ndescription: Writes a café’s menu\r\n---\r\n"
    machine.skill("folder").write_bytes(text.encode(encoding))
    assert machine.survey()["skill:menu"]["description"] == "Writes a café’s menu"


@pytest.mark.parametrize(
    ("frontmatter", "available", "detail"),
    [
        (requiring("{requires: {bins: [git]}}"), True, "requires git"),
        (requiring("{requires: {bins: 'git, pdftotext'}}"), False, "needs pdftotext"),
        (requiring("{requires: {bins: [node]}}"), False, "needs node"),
        (requiring('{"requires": {"bins": ["qpdf",],},}', "clawdbot"), False, "needs qpdf"),
        (requiring("{requires: {anyBins: [qpdf, git]}}"), True, "requires one of qpdf or git"),
        (requiring("{requires: {anyBins: [qpdf, mutool]}}"), False, "needs one of qpdf or mutool"),
        (requiring("{requires: {env: {PDF_LICENCE: the licence}}}"), False, "needs $PDF_LICENCE"),
        (requiring("{always: true, requires: {bins: [qpdf]}}"), True, "requires qpdf"),
        (requiring("{always: true, os: [win32]}"), False, "runs only on win32"),
        (requiring(f"{{os: [{sys.platform}]}}"), True, None),
        ("description: Use when: asked\nmetadata:\n  openclaw:\n    requires: {bins: [qpdf]}", False, "needs qpdf"),
        ("""description: d\nmetadata: '{"openclaw": {"requires": {"bins": ["qpdf"]}}}'""", False, "needs qpdf"),
    ],
)
def test_requirements_decide_whether_a_skill_can_run(machine, frontmatter, available, detail):
    machine.program("git")
    machine.program("node", "exit 1")
    machine.skill("pdf", frontmatter)
    item = machine.survey()["skill:pdf"]
    assert (item["available"], item.get("detail")) == (available, detail)


def test_a_required_variable_is_named_but_its_value_is_never_stored(machine):
    machine.setenv("PDF_LICENCE", "violet-harbour")
    machine.skill("pdf", requiring("{requires: {env: [PDF_LICENCE]}}"))
    assert machine.survey()["skill:pdf"]["detail"] == "requires $PDF_LICENCE"
    assert not [path for path in machine.state.rglob("*.*") if b"violet-harbour" in path.read_bytes()]


def test_a_skill_that_would_not_load_is_listed_with_the_reason(machine):
    machine.skill("bare").write_text("Just prose.")
    machine.skill("junk").write_bytes(bytes(range(256)))
    lower = machine.skill("lower")
    lower.rename(lower.with_name("skill.md"))
    (machine.work / "skills/dangling").symlink_to("gone")
    found = machine.survey()
    assert not any(item["available"] for item in found.values())
    assert "no description" in found["skill:bare"]["detail"]
    assert "not text" in found["skill:junk"]["detail"]
    assert "capitals" in found["skill:lower"]["detail"]
    assert "leads nowhere" in found["skill:dangling"]["detail"]


def test_claude_code_needs_no_frontmatter(machine):
    machine.skill("notes", root=machine.home / ".claude/skills").write_text("# Notes\n\nKeeps notes.\n")
    item = machine.survey()["skill:notes"]
    assert (item["available"], item["description"]) == (True, "Keeps notes.")


def test_the_working_folder_wins_and_the_usual_folders_are_all_read(machine):
    for number, root in enumerate([".claude/skills", ".agents/skills", ".openclaw/skills", ".codex/skills"]):
        machine.skill(f"s{number}", root=machine.home / root)
        machine.skill("pdf", "description: From home", root=machine.home / root)
    machine.skill("pdf", "description: From the workspace")
    found = machine.survey()
    assert found.keys() == {"skill:s0", "skill:s1", "skill:s2", "skill:s3", "skill:pdf"}
    assert found["skill:pdf"]["description"] == "From the workspace"


def test_project_skills_are_found_from_a_subfolder_of_the_repository(machine, monkeypatch):
    machine.skill("deploy", root=machine.work / ".claude/skills")
    for name in (".git", "src"):
        (machine.work / name).mkdir()
    monkeypatch.chdir("src")
    assert "skill:deploy" in machine.survey()


def test_links_are_followed_once_and_hidden_or_inner_folders_are_skipped(machine):
    for name in ("group/pdf", "group/pdf/examples/inner", ".trash/old", "node_modules/dependency"):
        machine.skill(name)
    (machine.work / "skills/linked").symlink_to(machine.skill("elsewhere", root=machine.home).parent)
    (machine.work / "skills/group/circle").symlink_to("..")
    assert machine.survey().keys() == {"skill:pdf", "skill:linked"}


def test_a_named_folder_is_remembered_and_must_exist(machine):
    machine.skill("pdf", root=machine.home / "extra")
    machine.survey("--skills-dir", machine.home / "extra")
    assert "skill:pdf" in machine.survey()
    result = machine.selfmodel("survey", "--skills-dir", "typo")
    assert result.status == 2
    assert "no folder of skills" in result.err
