"""Reliability's routes."""

from ninja import Router

from reliability.api import alerts, audit, comparing, imports, outcomes, runs, self_model, telemetry, trials

router = Router()
for module in (outcomes, self_model, trials, alerts, audit, comparing, imports, runs, telemetry):
    router.add_router("", module.router)
