"""Why sending failed, and whether to try again. The words are ours, since a receiver's may quote a secret."""

import os
import smtplib
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus

_ABOUT_THE_MESSAGE = {HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY}
_FEW_TRIES = 5
# No proxy of the user's stands before these services, so their 4xx is their own last word, unless it is about timing.
_HOSTED = {"Slack", "Teams", "Discord", "Google Chat", "Telegram"}
_ABOUT_TIMING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}
_LONGEST_RETRY_AFTER = 24 * 3600
_REASONS = {
    socket.gaierror: "The host's name was not found.",
    ssl.SSLCertVerificationError: "The receiver's certificate is not trusted, has expired, or is for another name.",
    ssl.SSLError: "No secure connection could be agreed. Check the scheme and the port.",
    smtplib.SMTPAuthenticationError: "The mail server refused the user name or password.",
    smtplib.SMTPNotSupportedError: "The mail server does not offer the encryption or sign-in that the URL asks for.",
    smtplib.SMTPSenderRefused: "The mail server refused the sender.",
    smtplib.SMTPRecipientsRefused: "The mail server refused the recipient.",
    smtplib.SMTPDataError: "The mail server refused the message.",
    smtplib.SMTPResponseException: "The mail server refused the connection.",
    TimeoutError: "The receiver did not answer in time.",
}


class Undelivered(OSError):
    """A failure to send, with no secret in its text. Libraries take an OSError for a failed connection."""

    def __init__(
        self, reason: str, *, tries: int | None = None, wait: float = 0, stops: bool = False, owed: str = ""
    ) -> None:
        super().__init__(reason)
        self.tries = tries  # The most tries worth making. It is set only if waiting is unlikely to help.
        self.wait = wait  # The seconds that the receiver asked for.
        self.stops = stops  # The receiver wants no later message either.
        self.owed = owed  # The addresses to try again, if not all of them.


def for_status(status: int, service: str, retry_after: str) -> Undelivered:
    reason = f"The receiver answered HTTP {status}."
    if status < HTTPStatus.BAD_REQUEST:
        return Undelivered(f"{reason} Redirects are not followed.")
    # Standard Webhooks says so of a 410, and Discord restricts a sender who keeps calling a deleted webhook.
    if status == HTTPStatus.GONE or (service, status) == ("Discord", HTTPStatus.NOT_FOUND):
        return Undelivered(f"{reason} Nothing more is sent to it until a test arrives.", tries=1, stops=True)
    if service in _HOSTED and status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _ABOUT_TIMING:
        return Undelivered(reason, tries=1)
    wait = min(_seconds(retry_after), _LONGEST_RETRY_AFTER)
    return Undelivered(reason, tries=_FEW_TRIES if status in _ABOUT_THE_MESSAGE else None, wait=wait)


def _seconds(retry_after: str) -> float:
    """Read a Retry-After header, which is a number of seconds or a date. Return 0 if it is neither, or is past."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(retry_after)
        return max(0.0, (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return 0


def _is_refused_for_good(error: BaseException) -> bool:
    """In SMTP, a 4xx reply asks for another try, and a 5xx reply for none."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code // 100 == 5 for code, _ in error.recipients.values())
    return isinstance(error, smtplib.SMTPResponseException) and error.smtp_code // 100 == 5


def explained(error: BaseException) -> Undelivered:
    """Describe the error by its outermost known cause, since libraries wrap one another's errors."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, Undelivered):
            return cause
        for kind, reason in _REASONS.items():
            if isinstance(cause, kind):
                return Undelivered(reason, tries=1 if _is_refused_for_good(cause) else None)
        if isinstance(cause, OSError) and isinstance(cause.errno, int):
            return Undelivered(f"{os.strerror(cause.errno)}.")
        cause = cause.__cause__ or cause.__context__
    return Undelivered(f"Sending failed with {type(error).__name__}.")
