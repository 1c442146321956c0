"""People, their roles, and API keys."""
