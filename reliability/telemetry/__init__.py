"""Outcomes from OpenTelemetry."""
