"""Erasing a text from the audit summaries that wait in people's sessions, which are stored signed and compressed."""

from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session

from inventory.agents.locking import writing
from reliability.views.audit import SAVED_SUMMARY
from selfmodel_site.erasing.spellings import Unwanted

NOUN = "saved summaries of audits"


def erased_sessions(unwanted: Unwanted) -> dict[Session, dict[str, str]]:
    """Return each session that holds the text, with its data as it is to be."""
    found = {}
    for session in Session.objects.all():
        data = session.get_decoded()
        if (summary := unwanted.erased(old := data.get(SAVED_SUMMARY, ""))) != old:
            found[session] = data | {SAVED_SUMMARY: summary}
    return found


def erase_from_sessions(unwanted: Unwanted) -> int:
    found = erased_sessions(unwanted)
    for session, data in found.items():
        with writing():  # If the session has changed meanwhile, the next pass looks at it again.
            unchanged = Session.objects.filter(pk=session.pk, session_data=session.session_data)
            unchanged.update(session_data=SessionStore().encode(data))
    return len(found)
