"""Turning OpenTelemetry spans and log records into outcomes."""
