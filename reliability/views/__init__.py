"""The pages of domains, lessons, prompts and the audit."""
