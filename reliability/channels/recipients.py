"""Following an email to each of its recipients, so that only those who were put off are tried again."""

import smtplib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from reliability.channels.errors import Undelivered, explained
from reliability.channels.sending import Outgoing


def mail_each(plugin: Any, message: Outgoing, notify: Callable[[], None]) -> None:
    """Send the email to those who are due to get it. Raises Undelivered, which says who still waits."""
    everyone = [address for _, address in plugin.targets]
    wanted = [each for each in everyone if not message.owed or each in message.owed.split()]
    due = [each for each in wanted if each not in message.behind.split()]
    plugin.targets = [target for target in plugin.targets if target[1] in due]
    with _watching_replies() as replies:
        try:
            if due:
                notify()
        except Undelivered as failure:  # With no reply about a recipient, the connection or the sign-in failed.
            replies += [failure] * (len(due) - len(replies))
    failures = dict.fromkeys(wanted, Undelivered("Some recipients have yet to take an earlier message."))
    failures = {each: failure for each, failure in (failures | dict(zip(due, replies, strict=True))).items() if failure}
    owed = [each for each, failure in failures.items() if failure.tries is None]
    if failures:
        some = "Only some of the recipients got the message. " if len(failures) < len(everyone) else ""
        reason = f"{some}{failures[(owed or list(failures))[0]]}"
        raise Undelivered(reason, tries=None if owed else 1, owed=" ".join(owed) if owed != everyone else "")


@contextmanager
def _watching_replies() -> Iterator[list[Undelivered | None]]:
    """Collect how each sending went. Apprise sends to one recipient after another, and answers for all at once."""
    replies: list[Undelivered | None] = []
    sendmail = smtplib.SMTP.sendmail

    def watched(*args: Any, **kwargs: Any) -> Any:
        try:
            refused = sendmail(*args, **kwargs)
        except OSError as error:
            replies.append(explained(error))
            raise
        replies.append(None)
        return refused

    smtplib.SMTP.sendmail = watched  # type: ignore[method-assign]
    try:
        yield replies
    finally:
        smtplib.SMTP.sendmail = sendmail  # type: ignore[method-assign]
