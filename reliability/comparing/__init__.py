"""Comparing models, hosts, labels, agents and runs, and the release gate."""
