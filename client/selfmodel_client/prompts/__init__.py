"""The prompt block."""
