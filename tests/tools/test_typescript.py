"""The TypeScript recipes, as the manual prints them, on the real Node, compiler and AI SDK."""

import json
import re
import shutil

import pytest

from tests.live import ROOT
from tests.tools.conftest import INSTALLED, SUITES

LESSON = "answered without settling the refund"
STRICT = "--noEmit --strict --skipLibCheck --allowImportingTsExtensions --module nodenext --types node"


@pytest.fixture
def follow(run, tmp_path):
    def follow(heading, **env):
        manual = (ROOT / "docs/typescript.md").read_text()
        for name, title in {"selfmodel": "The two calls", "handle": heading, "reopened": "When a ticket"}.items():
            (tmp_path / f"{name}.ts").write_text(re.search(rf"## {title}.*?```ts\n(.*?)```", manual, re.DOTALL)[1])
        (tmp_path / "package.json").write_text('{"type": "module"}')
        (tmp_path / "node_modules").symlink_to(INSTALLED / "node_modules")
        shutil.copy(SUITES / "tickets.ts", tmp_path)
        run("tsc", *STRICT.split(), "tickets.ts")
        return run("node", "tickets.ts", **env)

    return follow


@pytest.mark.parametrize(("heading", "tokens"), [("With plain fetch", None), ("With the Vercel AI SDK", 12)])
def test_a_recipe_reads_the_block_reports_and_amends(follow, site, heading, tokens):
    instructions = json.loads(follow(heading).stdout)

    assert [LESSON in each for each in instructions] == [False, False, True, True]
    assert "no order was found" not in instructions[-1]
    samples = site.samples("refunds")[::-1]
    assert [(each["failurePattern"], each["voided"]) for each in samples] == [
        ("the customer reopened the ticket", False),
        (LESSON, False),
        ("TypeError: no order was found", False),
        (None, False),
    ]
    assert (samples[0]["tokens"], samples[0]["history"][0]["success"]) == (tokens, True)


def test_with_a_wrong_key_the_agent_works_on_and_each_loss_is_logged(follow):
    done = follow("With plain fetch", SELFMODEL_KEY="sm_wrong")
    assert (len(json.loads(done.stdout)), done.stderr.count("Selfmodel did not record")) == (4, 5)
