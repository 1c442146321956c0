"""The one way in for samples, and the replay that keeps their scores right."""
