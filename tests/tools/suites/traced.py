"""An agent for `opentelemetry-instrument`, which sets up nothing itself. Its argument is the Connect page's line."""

import sys

from opentelemetry import logs, trace

tracer = trace.get_tracer("desk")
RUN = {"gen_ai.operation.name": "invoke_agent", "selfmodel.domain": "mail", "gen_ai.conversation.id": "talk"}

for _ in range(512):  # One default batch.
    tracer.start_span("chat", attributes={"gen_ai.input.messages": "x" * 35_000}).end()

with tracer.start_as_current_span("refund") as span:
    exec(sys.argv[1])

with (
    tracer.start_as_current_span("invoke_agent", attributes=RUN) as run,
    tracer.start_as_current_span("chat", attributes={"gen_ai.response.model": "spare"}),
):
    verdict = {"gen_ai.evaluation.name": "settled", "gen_ai.evaluation.score.label": "pass"}
    logs.get_logger("judge").emit(event_name="gen_ai.evaluation.result", attributes=verdict)

judge = {"openinference.span.kind": "EVALUATOR", "llm.model_name": "judge"}
verdict = {"evaluations.0.evaluation.name": "tone", "evaluations.0.evaluation.label": "fail"}
tracer.start_span("judge", attributes=judge | verdict, links=[trace.Link(run.get_span_context())]).end()
