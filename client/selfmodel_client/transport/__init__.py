"""Reaching the server, and queueing reports while it is unreachable."""
