import html
import json
import re
import shlex

from selfmodel_client.cli.parser import _parser

from tests import otlp
from tests.cast import Api

POLL = {"HX-Request": "true", "HX-Target": "arrivals"}


def next_look(page):
    return html.unescape(re.search(r'id="arrivals" hx-get="([^"]+)"', page.text)[1])


def test_with_no_agent_the_page_says_how_to_get_one(viewer):
    assert "An admin can make one" in viewer.get("/connect/").text


def test_a_poll_has_news_only_when_the_chosen_agent_reports(viewer, api):
    scout = Api("scout")
    page = viewer.get("/connect/", {"agent": scout.agent.pk})
    assert "Waiting" in page.text
    api.record()
    assert viewer.get(next_look(page), headers=POLL).status_code == 204

    for report, shown in (
        (lambda: scout.survey("laptop", binaries=["git"]), ">laptop</a>"),
        (lambda: scout.record("deploy"), ">deploy</a>"),
        (lambda: otlp.send(scout, otlp.span(1, {})), ">An export</a>"),
    ):
        assert shown not in page.text
        report()
        page = viewer.get(next_look(page), headers=POLL)
        assert shown in page.text
        assert "Connected" in page.text


def test_a_new_key_waits_though_the_agents_other_keys_are_in_use(admin, api):
    api.record()
    page = admin.post("/settings/keys/new/", {"agent": "atlas"})
    assert "Waiting" in page.text
    assert "your-key" not in page.text
    assert page.context["key"] not in next_look(page)


def test_the_lines_to_copy_are_ones_that_the_client_takes(viewer):
    blocks = [html.unescape(each) for each in re.findall(r"data-copy>(.*?)</pre>", viewer.get("/connect/").text, re.S)]
    commands = [
        shlex.split(line, comments=True)
        for block in blocks
        for line in block.splitlines()
        if line.startswith("selfmodel ")
    ]
    commands = [words[1:] for words in commands if words[1] != "="]
    assert {words[0] for words in commands} == {"learn", "survey", "install", "doctor", "import", "gate"}
    for words in commands:
        _parser().parse_args(words)
    [settings] = [json.loads(block) for block in blocks if block.startswith("{")]
    assert settings["mcpServers"]["selfmodel"]["env"]["SELFMODEL_URL"] == "http://testserver"
