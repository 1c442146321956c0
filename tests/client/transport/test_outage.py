import json
import uuid

from tests.client.cast import Agent


def test_failures_recorded_while_the_server_is_down_each_reach_the_prompt_and_the_samples_once(machine, server):
    def before_a_prompt():
        result = machine.spawn("hook", input=machine.event("UserPromptSubmit", session_id=uuid.uuid4().hex))
        assert result.status == 0
        return json.loads(result.out)["hookSpecificOutput"]["additionalContext"]

    agent = Agent(server, server.key(), machine)
    patterns = ["skipped the backup", "migrated without a dry run", "locked the table"]
    machine.spawn("record", "database", "--fail", patterns[0])
    last_known = before_a_prompt()

    server.stop()
    assert [machine.spawn("record", "database", "--fail", pattern).status for pattern in patterns[1:]] == [0, 0]
    assert before_a_prompt() == last_known

    server.start()
    for block in (before_a_prompt(), before_a_prompt()):
        assert [block.count(pattern) for pattern in patterns] == [1, 1, 1]
        assert "- database (32% reliable, 3 samples)" in block
    assert [sample["failurePattern"] for sample in agent.samples()] == patterns
