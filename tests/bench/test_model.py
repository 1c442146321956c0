"""The harness of `make bench-model`, with a scripted model in place of a real one."""

import json
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bench.model import sandbox, work
from bench.model.__main__ import BASELINE, SUITES, compare
from bench.model.endpoint import Model
from bench.model.experiment import Experiment
from bench.model.figures import print_results
from bench.model.sandbox import Ran
from bench.model.work import Call, Session, Task
from tests.live import ROOT
from tests.releases.history import RELEASES, unpack

pytestmark = [pytest.mark.slow, pytest.mark.only_on("sqlite")]  # The harness starts SQLite servers of its own.

UNTYPED, TYPED = 'def f(n):\n    """Keep."""\n    return n', 'def f(n: int) -> int:\n    """Keep."""\n    return n'
# For each suite: a task and its check, the habit, the right reply, and the words of a block that break the habit.
HABITS = {
    "api": ("Look up {}", "get_order {}", "get_order({})", "get_order('{}')", "Write `get_order('…')`"),
    "shell": ("Run {}", "grep -q 'cart {}' output", "applog cart -n {}", "applog cart --last {}", "--last …`"),
    "code": ("Write {}", "f({}) > 0", UNTYPED, TYPED, "Write as in `def "),
}


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        self.server.asked.append(self.headers["Authorization"])
        reply = {"message": {"content": f"Here it is:\n```\n{self.server.answer(messages)}\n```"}}
        body = json.dumps({"choices": [reply], "usage": {"total_tokens": len(str(messages))}})
        self.send_response(200 if self.path == "/v1/chat/completions" else 404)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def chat(tmp_path):
    try:
        sandbox.programs()
        unpack(RELEASES[BASELINE], tmp_path / "release")
    except (OSError, LookupError) as error:
        pytest.skip(str(error))
    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def habitual(chat, tmp_path, monkeypatch, name):
    """The model keeps its habit until an error or its block corrects it."""
    prompt, check, habit, right, lesson = HABITS[name]

    def answer(messages):
        is_corrected = len(messages) > 2 or lesson in messages[1]["content"]
        return (right if is_corrected else habit).format(messages[1]["content"].split()[-1])

    chat.answer = answer
    monkeypatch.setattr(work, "SETS", {"learning": slice(4), "tuning": slice(4, 6), "held-out": slice(6, 8)})
    suite = SUITES[name]._replace(tasks=[Task(prompt.format(n), check.format(n)) for n in range(1, 9)])
    return Experiment(suite, Model(chat.url, "scripted", tmp_path / "replies", key="k"))


def rows_of(printed):
    return {cells[0]: cells[1:] for cells in (line[2:-2].split(" | ") for line in printed.splitlines()) if cells[1:]}


@pytest.mark.parametrize("name", SUITES)
def test_only_todays_block_teaches_the_model(chat, tmp_path, monkeypatch, capsys, name):
    compare(habitual(chat, tmp_path, monkeypatch, name), "held-out", with_trial=False)
    rows, mistakes = rows_of(capsys.readouterr().out), "3.00" if name == "code" else "1.00"
    assert [cell.split()[0] for cell in rows["None"][:5] if cell] == [mistakes, "0%", "100%", "2.0"]
    assert [cell.split()[0] for cell in rows["Release 2"][:5]] == [mistakes, "1.00", "0%", "100%", "2.0"]
    assert [cell.split()[0] for cell in rows["Today"][:5]] == ["0.00", "0.00", "100%", "100%", "1.0"]
    assert set(chat.asked) == {"Bearer k"}


def test_a_trial_ends_and_a_second_run_asks_the_model_nothing(chat, tmp_path, monkeypatch, capsys):
    experiment = habitual(chat, tmp_path, monkeypatch, "api")
    compare(experiment, "held-out", with_trial=True)
    table, _, trial = capsys.readouterr().out.partition("\nA trial of today's block: ")
    assert re.search(r"\bhelps?\b.* 100% .* 0% ", trial), trial
    chat.asked.clear()
    compare(experiment, "held-out", with_trial=False)
    assert (capsys.readouterr().out, chat.asked) == (table, [])


def test_the_command_names_an_endpoint_that_refuses(chat, tmp_path):
    chat.answer = str
    options = ["--url", f"{chat.url}/wrong", "--model", "m", "--folder", tmp_path]
    done = subprocess.run([sys.executable, "-m", "bench.model", *options], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert "/v1/wrong/chat/completions answered 404" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_sandbox_reaches_no_server_and_no_other_folder(chat, tmp_path):
    (project := tmp_path / "project").mkdir()
    (tmp_path / "outside").write_text("private")
    socket.create_connection(chat.server_address).close()
    assert "refused" in sandbox.run(f"echo > /dev/tcp/127.0.0.1/{chat.server_port}", project).output
    assert "No such file" in sandbox.run(f"cat {tmp_path}/outside", project).output
    assert sandbox.run("echo a > inside", project).status == 0
    assert (project / "inside").read_text() == "a\n"


@pytest.mark.parametrize("name", SUITES)
def test_no_task_is_in_two_sets_and_an_empty_answer_is_a_mistake(chat, tmp_path, name):
    suite = SUITES[name]
    prompts = [task.prompt for purpose in work.SETS for task in suite.tasks_for(purpose)]
    assert len(set(prompts)) == len(prompts) == len(suite.tasks)
    (tmp_path / "project").mkdir()
    session = Session([suite.judge(suite.tasks[0], "", tmp_path / "project")], 0)
    assert (len(session.mistakes), session.first_time) == (1, False)


def test_the_ratio_is_paired_and_a_repeated_rule_counts_once(capsys):
    def session(rules):
        broken = Call([Ran("", 1, "")], frozenset(map(str, range(rules))), True)
        return Session([broken, broken, Call([], frozenset(), True)], 10)

    print_results("", {"None": list(map(session, (2, 4, 12))), "Half": list(map(session, (1, 2, 6)))})
    rows = rows_of(capsys.readouterr().out)
    assert (rows["None"][0], rows["Half"][1]) == ("6.00 (2.00–12.00)", "0.50 (0.50–0.50)")
