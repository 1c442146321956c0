"""How a span ended. Frameworks also raise exceptions to pause or cancel, and tracers record those as errors."""

import re
from enum import Enum, auto
from typing import Any, NamedTuple

from opentelemetry.proto.trace.v1.trace_pb2 import Status

from reliability.telemetry.attributes import Attributes, attributes_of, text_of
from selfmodel_common.shared.secret_shapes import masked

_PAUSES = (
    *("GraphInterrupt", "NodeInterrupt", "GraphBubbleUp", "ParentCommand", "Command"),  # LangGraph
    *("ApprovalRequired", "CallDeferred"),  # pydantic-ai
    *("HumanFeedbackPending", "InterruptException", "WaitingForEvent"),  # CrewAI, Strands, LlamaIndex
    *("WorkflowSuspension", "SuspendExecution", "TimedSuspendExecution", "ContinueAsNewError"),  # Durable workflows
)
# A person may have pressed stop, or a deadline may have passed. The span does not say which.
_CANCELLATIONS = (
    *("GeneratorExit", "CancelledError", "KeyboardInterrupt", "RunCancelled", "WorkflowCancelledByUser"),
    *("AbortError", "ABORT_ERR", "APIUserAbortError", "ResponseAborted", "20: This operation was aborted"),
    *("OperationCanceledException", "TaskCanceledException", "CancellationException", "context canceled"),
    *("cancelled", "canceled"),
)


def _starting_with(names: tuple[str, ...]) -> re.Pattern[str]:
    """Match `Name`, `module.Name: why`, `Name(...)` and `<class 'module.Name'>`."""
    return re.compile(rf"^(?:<class ')?(?:\w+\.)*(?:{'|'.join(names)})(?:[:('\n]|$)")


_PAUSE, _CANCELLATION = _starting_with(_PAUSES), _starting_with(_CANCELLATIONS)
_LONGEST_READ = 5000


class How(Enum):
    ENDED = auto()
    FAILED = auto()
    PAUSED = auto()
    CANCELLED = auto()


class Ending(NamedTuple):
    how: How
    error: str = ""


def ending_of(span: Any, attributes: Attributes) -> Ending:
    kind = text_of(attributes.get("error.type"))
    is_marked = kind or attributes.get("ai.response.finishReason") == "error"
    if span.status.code != Status.STATUS_CODE_ERROR and not (is_marked and span.status.code != Status.STATUS_CODE_OK):
        return Ending(How.ENDED)
    # Earlier exceptions were handled, or the span would have ended there.
    raised = next((attributes_of(each.attributes) for each in reversed(span.events) if each.name == "exception"), {})
    kind = text_of(raised.get("exception.type")) or ("" if kind == "_OTHER" else kind)
    kind, message = kind.rpartition(".")[2], str(raised.get("exception.message") or "")
    if not raised:
        message = span.status.message
    is_named = message.startswith(f"{kind}:")
    text = (message if is_named else f"{kind}: {message}").strip(": ")[:_LONGEST_READ] or span.status.message
    # LangChain for JavaScript gives a pause no type, and names it only in the stack under its message.
    if _PAUSE.match(text) or (not kind and "\nGraphInterrupt: " in message):
        how = How.PAUSED
    else:
        how = How.CANCELLED if _CANCELLATION.match(text) else How.FAILED
    return Ending(how, masked(text_of(text.partition("\n")[0]), 200))
