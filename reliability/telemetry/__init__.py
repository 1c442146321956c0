"""Outcomes from OpenTelemetry."""

from reliability.telemetry.receiving import KEPT_FOR, apply_new_rules, decide_overdue, forget_old, receive
from reliability.telemetry.rules import set_rule, set_trace_url
from reliability.telemetry.summary import arrivals, streams
from reliability.telemetry.wire import JSON, MAX_BODY, PROTOBUF, Signal, reply, status

__all__ = [
    "JSON",
    "KEPT_FOR",
    "MAX_BODY",
    "PROTOBUF",
    "Signal",
    "apply_new_rules",
    "arrivals",
    "decide_overdue",
    "forget_old",
    "receive",
    "reply",
    "set_rule",
    "set_trace_url",
    "status",
    "streams",
]
