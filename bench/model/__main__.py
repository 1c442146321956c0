"""Whether the prompt block makes a real model better. docs/model.md has the method."""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from bench.model import sandbox
from bench.model.api_suite import API
from bench.model.code_suite import CODE
from bench.model.endpoint import SMALL_MODEL, Model, small_model
from bench.model.experiment import Experiment
from bench.model.figures import print_results
from bench.model.shell_suite import SHELL
from bench.model.teachers import teacher_for
from selfmodel_common.shared.block_layout import MISTAKES_HEADING
from tests.live import ROOT

SUITES = {suite.name: suite for suite in (API, SHELL, CODE)}
BASELINE = 2  # The last release that told no mistakes.


def main() -> None:
    options = _options()
    sandbox.programs()
    with ExitStack() as stack:
        url = options.url
        if not url:
            subprocess.run([Path(__file__).with_name("install"), options.folder], stdout=sys.stderr, check=True)
            url = stack.enter_context(small_model(options.folder))
        key, replies = os.environ.get("BENCH_MODEL_KEY", ""), options.folder / "replies"
        model = Model(url.rstrip("/"), options.model or SMALL_MODEL, replies, options.thinking_tokens, key)
        for name in options.suite or SUITES:
            compare(Experiment(SUITES[name], model), options.tasks, with_trial=name == options.trial)


def compare(experiment: Experiment, purpose: str, *, with_trial: bool) -> None:
    suite, old = experiment.suite, f"Release {BASELINE}"
    tasks = suite.tasks_for(purpose)
    with teacher_for(suite, BASELINE) as teacher:
        blocks = {"None": "", old: experiment.earned_block(teacher, old)}
    with teacher_for(suite) as teacher:
        blocks["Today"] = experiment.earned_block(teacher, "Today")
        arms = {name: experiment.tried(block, tasks, f"{name} is tried") for name, block in blocks.items()}
        print_results(f"{suite.name}: {experiment.model.name} on {len(tasks)} {purpose} tasks", arms)
        for name in (old, "Today"):
            print(f"\n{name}:\n\n```\n{blocks[name]}\n```", flush=True)
        if with_trial and MISTAKES_HEADING in blocks["Today"]:
            print(f"\nA trial of today's block: {experiment.trial(teacher)}", flush=True)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.model", description=__doc__)
    parser.add_argument("--url", help="of an OpenAI-compatible API, up to /v1. Its key is BENCH_MODEL_KEY")
    parser.add_argument("--model", help=f"its name there (default: fetch and run {SMALL_MODEL})")
    parser.add_argument("--thinking-tokens", type=int, default=0, help="more room in each reply, for reasoning")
    parser.add_argument("--suite", action="append", choices=SUITES, help="may be repeated (default: all)")
    parser.add_argument("--trial", choices=[*SUITES, "none"], default=API.name, help="the suite that ends with a trial")
    parser.add_argument("--tasks", choices=["held-out", "tuning"], default="held-out", help="try a change on tuning")
    parser.add_argument("--folder", type=Path, default=ROOT / ".small-model", help="for the model and its replies")
    options = parser.parse_args()
    if bool(options.url) != bool(options.model):
        parser.error("Give both --url and --model, or neither.")
    options.folder = options.folder.resolve()
    return options


if __name__ == "__main__":
    try:
        main()
    except (OSError, LookupError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\nThe replies so far are kept, so the same command goes on from here.")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
