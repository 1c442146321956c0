import secrets
import time


def new_id() -> str:
    """An id for a report that came without one. It starts with the time, which keeps index writes local."""
    return f"sm-{time.time_ns():x}{secrets.token_hex(6)}"
