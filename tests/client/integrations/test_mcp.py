import asyncio
import os

import mcp

from tests.client.cast import SELFMODEL


def converse(machine, *calls):
    """The tools' names, and each call's (is an error, text), through the SDK's own client over stdio."""

    async def conversation():
        parameters = mcp.StdioServerParameters(
            command=SELFMODEL[0], args=[*SELFMODEL[1:], "mcp"], env=dict(os.environ), cwd=machine.work
        )
        async with mcp.Client(parameters) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            return tools, [await client.call_tool(name, arguments) for name, arguments in calls]

    with machine.capsys.disabled():  # The SDK hands our standard error to the child, so it must be a real file.
        tools, results = asyncio.run(conversation())
    return tools, [(result.is_error, result.content[0].text) for result in results]


def test_an_agent_can_do_the_whole_job_through_the_tools(machine, agent):
    machine.program("git")
    machine.skill("pdf", "description: Reads scanned documents")
    script = [
        ("survey", {"tools": ["Bash"]}, "New: binary:git 1.0, skill:pdf, tool:Bash"),
        ("check", {"needs": ["git", "tool:Bash"]}, "yes"),
        ("search", {"query": "scanned"}, "- skill:pdf: Reads scanned documents"),
        ("log_gap", {"what": "git", "why": "no remote"}, "Recorded."),
        ("check", {"needs": ["git"]}, "no\ngit: open gap: no remote"),
        ("resolve_gap", {"what": "git"}, "Resolved."),
        ("record_outcome", {"domain": "database", "success": False, "failure_pattern": "no dry run"}, "Recorded."),
        ("get_context", {}, "Known failure: no dry run"),
        ("list_domains", {}, "database"),
    ]
    mistakes = [
        ("record_outcome", {"domain": " ", "success": True}, "must not be blank"),
        ("record_outcome", {"domain": "database", "success": "no"}, "boolean"),
        ("resolve_gap", {"what": "fax"}, "no gap named"),
    ]
    tools, answers = converse(machine, *[step[:2] for step in script + mistakes])
    assert tools == {step[0] for step in script}
    for step, (is_error, text) in zip(script + mistakes, answers, strict=True):
        assert is_error == (step in mistakes), text
        assert step[2] in text
    assert (len(agent.samples()), agent.names("tools"), agent.gaps()) == (1, ["Bash"], {})


def test_an_outcome_carries_its_mistakes_and_the_folders_project(machine):
    (machine.work / ".selfmodel.toml").write_text('project = "shop"')
    mistakes = [{"text": "not checked", "rule": "errcheck"}]
    converse(machine, ("record_outcome", {"domain": "lint", "success": True, "mistakes": mistakes}))
    [report] = machine.queue()
    assert (report["mistakes"], report["labels"]) == (mistakes, {"project": "shop"})


def test_the_tools_work_from_this_host_while_the_server_is_unreachable(machine):
    machine.skill("pdf", "description: Reads scanned documents")
    machine.skill("fax")
    _, answers = converse(
        machine,
        ("search", {"query": "SCANNED"}),
        ("check", {"needs": ["skill:pdf"]}),
        ("record_outcome", {"domain": "database", "success": True}),
    )
    assert [(is_error, text.splitlines()[:-1]) for is_error, text in answers] == [
        (False, ["- skill:pdf: Reads scanned documents"]),
        (False, ["yes"]),
        (False, ["Queued."]),
    ]
    assert len(machine.queue()) == 1
