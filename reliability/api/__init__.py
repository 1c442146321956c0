"""Reliability's routes."""

from ninja import Router

from reliability.api import alerts, audit, comparing, imports, runs, self_model, telemetry

router = Router()
for module in (self_model, alerts, audit, comparing, imports, runs, telemetry):
    router.add_router("", module.router)
