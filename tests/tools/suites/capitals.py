"""An Inspect eval with two scorers and two epochs. It prints the log's path and Inspect's own figures."""

import json
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import ProvenanceData, invalidate_samples, read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import f1, includes
from inspect_ai.solver import solver

ANSWERS = {"fr": ("Paris", "Paris"), 2: ("Sydney", "Canberra"), "de": ("it is Berlin", "Berlin"), "crash": ("-", "-")}


@solver
def echo():
    async def solve(state, generate):
        if state.sample_id == "crash":
            raise RuntimeError("the sandbox died")
        output = ModelOutput.from_content("mockllm/model", state.input_text)
        output.usage = ModelUsage(input_tokens=10, output_tokens=2, total_tokens=12)
        state.output = await get_model("mockllm/model", custom_outputs=[output], memoize=False).generate("Answer.")
        return state

    return solve


samples = [
    Sample(id=name, input=said, target=right, metadata={"level": "easy"}) for name, (said, right) in ANSWERS.items()
]
task = Task(name="capitals", dataset=samples, solver=echo(), scorer=[includes(), f1()], epochs=2)
[log] = eval(task, model="mockllm/model", log_dir="logs", log_format=sys.argv[1], fail_on_error=False, display="none")
whole, copy = read_eval_log(log.location), f"invalidated.{sys.argv[1]}"
french = [each.uuid for each in whole.samples if each.id == "fr"]
write_eval_log(invalidate_samples(whole, french, ProvenanceData(author="jo")), copy)
results = log.results
figures = {"invalidated": copy, "total": results.total_samples, "completed": results.completed_samples}
print(json.dumps({"log": log.location, "accuracy": results.scores[0].metrics["accuracy"].value, **figures}))
