"""Lessons, their groups, and the prompt block that tells them to an agent."""
