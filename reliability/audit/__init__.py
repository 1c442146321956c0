"""The audit of what happened to the domains in a period, and the reviews that record it."""
