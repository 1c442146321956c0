"""Every failure of a request, sorted by what to do about it."""


class ServerError(Exception):
    """Its text is a one-line explanation."""


class Unreachable(ServerError):
    """No answer for now. Try later."""


class Crashed(Unreachable):
    """The server failed on this request. Others may still work."""


class Misconfigured(ServerError):
    """The URL or key is wrong. A person has to fix it."""


class NotFound(Misconfigured):
    """The server knows no such host or gap, unless it is the URL that is wrong."""


class BadKey(Misconfigured):
    """The key is absent, or the server does not know it."""


class BadCertificate(Misconfigured):
    """The server's certificate fails its check."""


class ReadOnly(Misconfigured):
    """The key is good, but may not write."""


class Refused(ServerError):
    """The server will never take this request."""
