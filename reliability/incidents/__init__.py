"""What is worth an alert, and for how long. Pure functions, which need no Django."""

from reliability.incidents.causes import RATE, Cause, causes_of, is_news

__all__ = ["RATE", "Cause", "causes_of", "is_news"]
