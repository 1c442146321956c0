"""People, roles, signing in, API keys, and the pages that manage and connect agents."""
