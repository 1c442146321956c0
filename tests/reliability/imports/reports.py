"""Files in the shapes of eval tools, and what a reader makes of them."""

import io
import json
import zipfile

from reliability.imports.formats.recognising import source_of
from reliability.imports.options import ImportOptions


def as_bytes(content):
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def folder(members, named=()):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.comment = b"named" * (name in named)
            archive.writestr(member, as_bytes(content), zipfile.ZIP_DEFLATED)
    return file.getvalue()


def faults(content):
    source = source_of(io.BytesIO(as_bytes(content)), ImportOptions())
    list(source.records())
    return [each.text for each in source.faults]


def junit(suite, *failing):
    cases = "".join(
        f'<testcase classname="{suite}" name="{each}"><failure message="no"/></testcase>' for each in failing
    )
    return f'<testsuite name="{suite}"><testcase classname="{suite}" name="fine"/>{cases}</testsuite>'


def inspect_log(*samples, created="2026-05-01T09:00:00Z", task="sums", **header):
    about = {"task": task, "task_id": task, "model": "small", "eval_id": created[11:13] + task, "created": created}
    listed = [{"id": n, "epoch": 1, "uuid": f"{task}{n}"} | each for n, each in enumerate(samples)]
    return {"status": "success", "eval": about, "samples": listed} | header


def scored(value, scorer="match"):
    return {"scores": {scorer: {"value": value}}}


def as_eval(log):
    whole = {f"samples/{each['id']}_epoch_1.json": each for each in log["samples"]}
    summaries = [{name: each[name] for name in each.keys() - {"invalidation"}} for each in log["samples"]]
    return folder({"header.json": log | {"samples": None}, "summaries.json": summaries} | whole)


def terminal_trial(task, resolved, tries=1, **more):
    name = f"{task}.1-of-{tries}.nightly"
    return {"id": f"id-{task}", "trial_name": name, "task_id": task, "is_resolved": resolved} | more


def terminal_run(*trials):
    resolved = sum(each["is_resolved"] is True for each in trials)
    return {"id": "r1", "results": trials, "n_resolved": resolved, "n_unresolved": len(trials) - resolved}


def harbor_trial(task, rewards, **more):
    return {
        "id": f"id-{task}",
        "task_name": f"acme/{task}",
        "trial_name": f"{task}__a1",
        "source": "shell-jobs",
        "config": {"job_id": "job1"},
        "agent_info": {"name": "terminus", "model_info": {"name": "small"}},
        "verifier_result": rewards and {"rewards": rewards},
    } | more


def harbor_job(planned=3, error="AgentTimeoutError"):
    stats = {
        "reward_stats": {"reward": {"1.0": ["sort__a1"], "0.0": ["grep__a1"]}},
        "exception_stats": {error: ["sort__a1", "make__a1"]},
    }
    return {"id": "job1", "n_total_trials": planned, "stats": {"evals": {"terminus__small__shell-jobs": stats}}}


def swe_report(**more):
    return {
        "total_instances": 4,
        "resolved_instances": 1,
        "submitted_ids": ["a__b-1", "a__b-2", "a__b-3", "a__b-4", "not__chosen-5"],
        "completed_ids": ["a__b-1", "a__b-2"],
        "resolved_ids": ["a__b-1"],
        "unresolved_ids": ["a__b-2"],
        "error_ids": ["a__b-3"],
        "empty_patch_ids": ["a__b-4"],
    } | more
