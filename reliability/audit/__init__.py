"""The team's review of what happened to its domains."""
