import pytest
from selfmodel_client import Client

from tests.client.cast import HOST, SESSION
from tests.client.transcripts import CLEAN, GREEN, RED, UNUSED, ClaudeCode, Codex, Gemini, OpenClaw, repository


def fail_in(agent, domains, lesson=""):
    outcomes = [{"domain": domain, "success": False, "failurePattern": lesson} for domain in domains]
    agent.call("self-model/outcomes", {"outcomes": outcomes})


def test_at_the_start_it_surveys_and_names_the_domains_in_use(machine, agent):
    machine.skill("pdf")
    Client().record("ci/cd, nightly", True)
    Client().record("database", False)
    text = machine.hook("SessionStart", source="startup")
    assert '"ci/cd, nightly"' in text
    assert f"--session={SESSION}" in text
    assert "- database (53% reliable" in text
    assert (agent.names("skills", SESSION), agent.inventory(SESSION)["stale"]) == (["pdf"], False)


def test_with_nothing_to_say_a_prompt_gets_nothing(machine, agent):
    assert machine.hook("UserPromptSubmit", prompt="hello") == ""


def test_a_prompt_surveys_again_only_when_skills_changed_or_the_inventory_is_stale(machine, agent):
    runs = machine.work / "runs"
    machine.program("git", f"printf x >> {runs}")
    Client().record("cache", False, failure_pattern="served a stale page")
    machine.hook("SessionStart")
    machine.hook("UserPromptSubmit")
    assert runs.read_text() == "x"

    machine.skill("pdf")
    machine.hook("UserPromptSubmit")
    assert (runs.read_text(), agent.names("skills")) == ("xx", ["pdf"])

    agent.call("inventory/gaps", {"host": HOST, "what": "fax", "why": "no modem"})
    assert machine.hook("UserPromptSubmit").endswith("- fax: no modem")
    assert (runs.read_text(), agent.inventory(SESSION)["stale"]) == ("xxx", False)


def test_a_survey_that_the_server_missed_is_made_up_for_when_it_is_back(machine, agent):
    machine.skill("pdf")
    with agent.cut_off():
        machine.hook("UserPromptSubmit")
    machine.hook("UserPromptSubmit")
    assert agent.names("skills") == ["pdf"]


@pytest.mark.parametrize(
    ("count", "lesson"),
    [(30, "a long lesson " * 100), (30, "🙂" * 600), (400, "short"), (650, "short")],
    ids=["long lessons", "emoji", "too many for their counts", "too many for their scores"],
)
def test_it_keeps_under_the_size_limit_without_dropping_a_weak_domain(machine, agent, count, lesson):
    domains = [f"domain-{number:03}" for number in range(count)]
    fail_in(agent, domains, lesson)
    texts = [machine.hook("SessionStart"), machine.hook("UserPromptSubmit", session_id="second")]
    Client().context(brief=False)  # Leaves the whole block as the last one known.
    with agent.cut_off():
        texts.append(machine.hook("UserPromptSubmit", session_id="third"))
    for text in texts:
        assert len(text.encode("utf-16-le")) // 2 <= 10_000
        assert all(domain in text.partition("### Weak Domains")[2] for domain in domains)


def test_past_the_limit_the_weakest_domains_are_named_and_the_rest_counted(machine, agent):
    for start in (0, 1000):
        fail_in(agent, [f"domain-{number}" for number in range(start, start + 1000)], "a lesson")
    fail_in(agent, ["domain-1999"])
    for event in ("SessionStart", "UserPromptSubmit"):
        text = machine.hook(event, session_id=event)
        *names, last = text.partition("Reliability\n")[2].split(", ")
        assert len(text) <= 10_000
        assert (names[0], last) == ("domain-1999", f"domain-{len(names) - 1} and {1999 - len(names):,} more")


def test_it_tells_the_brief_block(machine, agent):
    for job in range(3):
        fail_in(agent, ["database"], f"timeout in job {job}")
    assert machine.hook("UserPromptSubmit").splitlines()[2:] == ["  - Known failure: timeout in job … (3 alike)"]


@pytest.mark.parametrize("stdin", ["", "[1]", '{"hook_event_name": "Stop"}'])
def test_it_exits_0_whatever_it_is_given(machine, stdin):
    assert machine.spawn("hook", "--no-such-option", input=stdin)[:2] == (0, "")


def test_a_wrong_key_is_explained_at_the_start(machine, agent):
    machine.setenv("SELFMODEL_KEY", "revoked-long-ago")
    assert "check SELFMODEL_KEY" in machine.hook("SessionStart")


def test_the_block_still_arrives_when_nothing_can_be_written(machine, agent):
    fail_in(agent, ["database"])
    machine.state.write_text("a file where the folder should be")
    assert "database" in machine.hook("UserPromptSubmit")


def test_an_ordinary_prompt_loads_none_of_the_slow_modules(machine, agent):
    machine.hook("SessionStart")
    fail_in(agent, ["database"])
    machine.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = machine.spawn("hook", input=machine.event("UserPromptSubmit"))
    loaded = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "database" in result.out
    assert "socket" in loaded
    assert not loaded & {"argparse", "dataclasses", "dateutil", "filelock", "http.client", "mcp", "msgspec", "yaml"}


@pytest.mark.parametrize("program", ["claude-code", "openclaw"])
def test_a_prompt_never_waits_for_openclaw_and_the_end_of_the_turn_makes_up_for_it(machine, agent, program):
    asked = machine.work / "asked"
    reply = '{"nodes": [{"nodeId": "phone", "connected": true}], "skills": []}'
    machine.program("openclaw", f"echo $1 >> {asked}; echo '{reply}'")
    machine.hook("UserPromptSubmit", program)
    machine.skill("pdf")
    machine.hook("UserPromptSubmit", program)
    assert not asked.exists()

    for session in (SESSION, SESSION, "next"):
        machine.hook("UserPromptSubmit", program, session_id=session)
        machine.hook("Stop", program, session_id=session)
    assert sorted(asked.read_text().split()) == ["nodes", "skills"][: 1 + (program == "openclaw")]
    assert agent.names("nodes") == ["phone"]


def test_a_sub_agent_is_told_too(machine, agent):
    fail_in(agent, ["database"])
    assert "- database (53% reliable" in machine.hook("SubagentStart", agent_id="helper")


def test_neither_the_start_nor_the_first_prompt_waits_for_the_survey_but_naming_tools_does(machine, agent):
    gate = machine.work / "gate"
    machine.program("git", f"until [ -e {gate} ]; do /bin/sleep 0.05; done; echo git 1.0")
    for name in ("SessionStart", "UserPromptSubmit"):
        assert "stale" not in machine.spawn("hook", input=machine.event(name)).out
    assert agent.server.call(f"/v1/inventory?host={HOST}", key=agent.key).status == 404
    gate.touch()
    machine.selfmodel("tools", "--session", SESSION, "Bash")
    assert (agent.names("binaries", SESSION), agent.names("tools", SESSION)) == (["git"], ["Bash"])


def test_a_session_is_not_told_of_a_gap_whose_program_has_been_installed(machine, agent):
    machine.selfmodel("can", "pandoc")
    assert "pandoc" in machine.hook("SessionStart")
    machine.program("pandoc")
    assert "pandoc" not in machine.hook("SessionStart", session_id="next")


def test_gemini_is_told_with_a_prompt_whenever_its_start_comes(machine, agent):
    def told(name):
        text = session.tell(machine, name)
        return "has these commands" in text, "dry run" in text

    session = Gemini(machine).save()
    assert [told(name) for name in ("BeforeAgent", "SessionStart", "BeforeAgent")] == [
        (True, False),
        *[(False, False)] * 2,
    ]
    fail_in(agent, ["database"], "skipped the dry run")
    assert [told(name) for name in ("SessionStart", "BeforeAgent")] == [(False, False), (False, True)]
    for cut in (session.compact, session.rewind):
        cut()
        assert [told("BeforeAgent"), told("BeforeAgent")] == [(True, True), (False, False)]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_the_block_is_added_again_only_when_it_has_changed_or_was_compacted_away(machine, agent, kind):
    fail_in(agent, ["database"], "skipped the dry run")
    session = kind(machine).save()
    assert "dry run" in session.tell(machine, "SessionStart", source="startup")
    fail_in(agent, ["database"], "skipped the dry run")
    assert session.turn().tell(machine, "UserPromptSubmit") == ""
    assert session.tell(machine, "SessionStart", source="resume") == ""

    fail_in(agent, ["database"], "locked the table")
    assert ["locked" in session.tell(machine, "UserPromptSubmit") for _ in range(2)] == [True, False]
    session.compact()
    assert ["locked" in session.tell(machine, "UserPromptSubmit") for _ in range(2)] == [True, False]
    session.compact()
    assert "locked" in session.tell(machine, "SessionStart", source="compact")


def test_a_mistake_is_told_in_its_own_project_alone(machine, agent):
    shop, blog = (repository(machine.home / name) for name in ("shop", "blog"))
    for day in range(3):
        assert "F401" not in machine.hook("UserPromptSubmit", cwd=str(shop), session_id=f"before {day}")
        ClaudeCode(machine, folder=shop, day=day).turn(UNUSED, CLEAN).tell(machine, "Stop")
    told = [machine.hook("UserPromptSubmit", cwd=str(each), session_id=each.name) for each in (shop, blog)]
    assert told == ["### Repeated Mistakes\n- F401: `os` imported but unused (3 sessions)", ""]


def test_a_session_that_ends_with_no_stop_is_recorded_and_its_history_from_before_the_install_is_not(machine):
    session = ClaudeCode(machine).turn(CLEAN).turn(RED, ended=False)
    for _ in range(2):
        session.tell(machine, "SessionEnd")
    assert [(each["domain"], each["success"]) for each in machine.queue()] == [("tests", False), ("shell", True)]


def test_a_turn_that_another_host_has_reported_is_not_set_aside_as_refused(machine, agent):
    session = ClaudeCode(machine).turn(GREEN)
    for host in ("one", "other"):
        machine.setenv("SELFMODEL_HOST", host)
        session.tell(machine, "Stop")
    assert len(agent.samples()) == 2
    assert machine.selfmodel("flush").out == "Sent 0 reports; 0 still queued.\n"


def test_a_missing_program_is_found_in_the_transcript_and_counts_once(machine, agent):
    missing = ("pandoc a.md", 127, "bash: line 1: pandoc: command not found")
    session = Codex(machine).turn(missing)
    session.tell(machine, "Stop")
    assert agent.gaps() == {"binary:pandoc": 1}
    session.tell(machine, "PostToolUse", tool_name="Bash", tool_input={"command": missing[0]}, tool_response=missing[2])
    assert agent.gaps() == {"binary:pandoc": 1}


def test_a_prompt_gets_its_block_from_a_proxy_that_states_no_length(machine, agent, faulty):
    faulty.reply = lambda _: (503, "")
    machine.hook("UserPromptSubmit")
    faulty.reply = lambda _: (200, '{"text": "### Weak Domains"}')
    assert "### Weak Domains" in machine.spawn("hook", input=machine.event("UserPromptSubmit")).out


@pytest.mark.parametrize(("said", "gaps"), [({"ran_elsewhere": False}, 1), ({"ran_elsewhere": True}, 0), ({}, 0)])
def test_what_openclaw_lacked_is_a_gap_only_if_its_commands_ran_on_this_host(machine, said, gaps):
    OpenClaw(machine).turn(("pandoc a.md", 127, "bash: line 1: pandoc: command not found")).tell(
        machine, "Stop", **said
    )
    assert sum("what" in each for each in machine.queue()) == gaps
