"""Carrying one message to one URL, in a process of its own. It knows nothing of Django or the queue.

The process can be killed at a deadline, takes Apprise's memory and logging away with it, and has a guard on every
connection that any library makes in it.
"""

from reliability.courier.errands import DEADLINE, Destination, Letter, describe, send
from reliability.courier.failures import Undelivered

__all__ = ["DEADLINE", "Destination", "Letter", "Undelivered", "describe", "send"]
