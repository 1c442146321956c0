"""The manual's command, on files that have the columns of Langfuse's export of scores."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs/files.md"


def score(number, name, value, comment=None):
    is_boolean = name == "resolved"
    return {
        "id": f"score-{number}",
        "traceId": f"trace/{number}" if number else None,  # A session's score has no trace.
        "sessionId": None if number else "chat-1",
        "datasetRunId": None,
        "timestamp": f"2026-05-0{number + 1}T09:30:00.000Z",
        "source": "EVAL",
        "name": name,
        "dataType": "BOOLEAN" if is_boolean else "NUMERIC",
        "value": value,
        "stringValue": str(bool(value)) if is_boolean else None,
        "comment": comment,
        "metadata": {},
        "observationId": None,
        "traceName": "support",
        "userId": "u-1",
        "traceTags": ["web"],
        "environment": "default",
    }


def as_json(file, scores):
    json.dump(scores, file)


def as_lines(file, scores):
    file.writelines(f"{json.dumps(each)}\n" for each in scores)


def as_csv(file, scores):
    table = csv.DictWriter(file, scores[0], quoting=csv.QUOTE_ALL)
    table.writeheader()
    table.writerows(scores)


@pytest.mark.parametrize("write", [as_json, as_lines, as_csv])
def test_scores_are_imported_with_links_and_a_later_export_amends_them(machine, agent, write):
    command = re.search(r"### Langfuse\n.*?```sh\nselfmodel (.*?)```", MANUAL.read_text(), re.DOTALL)[1]

    def follow(*scores):
        with (machine.work / "scores.json").open("w", newline="") as file:
            write(file, scores)
        result = machine.selfmodel(*shlex.split(command.replace("\\\n", "")))
        assert result.status == 0, result.err
        return [(each["domain"], each["success"], len(each["history"])) for each in agent.samples()]

    older = [score(0, "resolved", 1), score(1, "helpful", 0.2, "It ignored order 4471.")]
    assert follow(*older, score(2, "resolved", 1))[1:] == [("helpful", False, 0), ("resolved", True, 0)]
    later = [*older, score(2, "resolved", 0), score(3, "helpful", 0.9)]
    assert follow(*later) == follow(*later)
    assert follow(*later)[2:] == [("resolved", False, 2), ("helpful", True, 0)]
    of_a_session, judged, *_ = agent.samples()
    assert (of_a_session["url"], judged["url"]) == (None, "https://cloud.langfuse.com/project/PROJECT/traces/trace%2F1")
    assert (judged["occurredAt"], judged["note"]) == ("2026-05-02T09:30:00Z", "It ignored order 4471.")
    assert "4471" not in machine.selfmodel("context").out
