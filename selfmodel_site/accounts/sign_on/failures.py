"""The ways in which a sign-on can fail, and what the person is told about each."""

from http import HTTPStatus

from selfmodel_common.errors import SEE_THE_LOG


class Failure(Exception):
    """A failed sign-on. The exception's argument goes to the log, so it must hold no code or token."""

    status = HTTPStatus.FORBIDDEN
    title: str
    advice: str


class Busy(Failure):
    status = HTTPStatus.SERVICE_UNAVAILABLE
    title = "Waiting for the sign-on provider"
    advice = "It has yet to answer for other people. This page tries again by itself."


class Unreachable(Failure):
    status = HTTPStatus.SERVICE_UNAVAILABLE
    title = "The sign-on provider is not answering"
    advice = "Try again in a moment. Accounts that have a password here still work."


class BadAnswer(Failure):
    status = HTTPStatus.BAD_GATEWAY
    title = "The sign-on provider's answer cannot be used"
    advice = f"If it happens again, tell an admin. {SEE_THE_LOG}"


class Stale(Failure):
    status = HTTPStatus.BAD_REQUEST
    title = "That sign-in has expired"
    advice = "It was already used, took too long, or began in another browser."


class Declined(Failure):
    title = "The sign-in was declined"
    advice = "You cancelled it, or the provider does not let you use Selfmodel."


class NoRole(Failure):
    title = "You have no access to Selfmodel"
    advice = "The provider knows you, but named no group of yours that has a role here. Ask an admin which to join."


class TooManyGroups(Failure):
    title = "The provider did not send your groups"
    advice = "You are in more than it will list. Ask an admin to have it send only the groups that Selfmodel uses."


class SwitchedOff(Failure):
    title = "Your account is switched off"
    advice = "An admin of Selfmodel can switch it on again, under Settings."
