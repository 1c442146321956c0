"""Why sending failed, in our own words, since a library's or a receiver's words may quote a secret."""

import os
import smtplib
import socket
import ssl
from http import HTTPStatus

_ABOUT_THE_MESSAGE = {HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY}
_FEW_TRIES = 5
_REASONS = {
    socket.gaierror: "The host's name was not found.",
    ssl.SSLCertVerificationError: "The receiver's certificate is not trusted, has expired, or is for another name.",
    ssl.SSLError: "No secure connection could be agreed. Check the scheme and the port.",
    smtplib.SMTPAuthenticationError: "The mail server refused the user name or password.",
    smtplib.SMTPNotSupportedError: "The mail server does not offer the encryption or sign-in that the URL asks for.",
    smtplib.SMTPSenderRefused: "The mail server refused the sender.",
    smtplib.SMTPRecipientsRefused: "The mail server refused the recipient.",
    smtplib.SMTPDataError: "The mail server refused the message.",
    TimeoutError: "The receiver did not answer in time.",
}


class Undelivered(OSError):
    """A failure to send, with no secret in its text. Libraries take an OSError for a failed connection."""

    def __init__(self, reason: str, *, tries: int | None = None) -> None:
        super().__init__(reason)
        self.tries = tries  # The most tries worth making. It is set only if waiting is unlikely to help.


def for_status(status: int) -> Undelivered:
    note = " Redirects are not followed." if status < HTTPStatus.BAD_REQUEST else ""
    return Undelivered(
        f"The receiver answered HTTP {status}.{note}", tries=_FEW_TRIES if status in _ABOUT_THE_MESSAGE else None
    )


def explained(error: BaseException) -> Undelivered:
    """Describe the error by its outermost known cause, since libraries wrap one another's errors."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, Undelivered):
            return cause
        for kind, reason in _REASONS.items():
            if isinstance(cause, kind):
                return Undelivered(reason)
        if isinstance(cause, OSError) and isinstance(cause.errno, int):
            return Undelivered(f"{os.strerror(cause.errno)}.")
        cause = cause.__cause__ or cause.__context__
    return Undelivered(f"Sending failed with {type(error).__name__}.")
