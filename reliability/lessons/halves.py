"""Which half of a trial a session is in."""

from selfmodel_common.text import digest


def gets_lessons(trial_id: int, session_id: str) -> bool:
    """Changing this would move the sessions of running trials from one half to the other."""
    return int(digest(f"{trial_id}:{session_id}"), 16) % 2 == 0
