"""Connecting agent programs."""
