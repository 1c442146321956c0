"""Sending to chat services and email through Apprise, with users' text kept inert."""

import logging
import re
import sys
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any
from urllib.parse import parse_qsl, urlencode

from reliability.channels.errors import Undelivered, explained
from reliability.channels.recipients import mail_each
from reliability.channels.sending import Destination, Outgoing

# Apprise has many more services, and some run programs or write to the desktop. Tests check the text for each of these.
SERVICES = {
    "mailto": "Email",
    "mailtos": "Email",
    "slack": "Slack",
    "workflow": "Teams",
    "workflows": "Teams",
    "discord": "Discord",
    "gchat": "Google Chat",
    "mmost": "Mattermost",
    "mmosts": "Mattermost",
    "tgram": "Telegram",
    "ntfy": "ntfy",
    "ntfys": "ntfy",
}
# These URL options set the sender, recipients and route. Other options read local files, fetch URLs, or turn markup on.
_OPTIONS = {"to", "from", "name", "reply", "smtp", "mode", "user", "pass", "verify", "channel", "thread", "topic"}
_OPTIONS |= {"token", "key", "auth", "priority", "api-version", "sp", "sv", "sig", "pa", "route", "tenantid"}
# Chat services hand out these addresses. They look like plain webhooks, but would refuse our webhook payload.
_PASTED = re.compile(
    r"https?://(hooks\.slack(-gov)?\.com|chat\.googleapis\.com|((ptb|canary)\.)?discord(app)?\.com"
    r"|[\w.-]+\.(logic\.azure\.\w+|api\.((gov|high)\.)?(power|apps)platform\.[\w.]+))(:\d+)?/",
    re.IGNORECASE,
)
_DISCORD = re.compile(r"https?://[\w.]*discord(?:app)?\.com/api(?:/v\d+)?/webhooks/([^?]*)\??(.*)", re.IGNORECASE)
_MATTERMOST = re.compile(r"http(s?://[^?#@]+)/hooks(/[a-z0-9]{26})")  # It has any host, so its token's form tells.
_RETIRED_TEAMS = re.compile(r"msteams:|https?://([\w.-]+\.webhook|outlook)\.office(365)?\.(com|us)/", re.IGNORECASE)
_LONGEST_IN_TEAMS = 4000  # Apprise says 1,000, but Teams takes 28 KB.
_LONGEST_TITLE = 200
# Each chat service has its own escapes, and some cannot escape a mention. Look-alike characters are inert in them all.
_LOOK_ALIKES = str.maketrans("<>[]@*`~|\\_&#", "‹›［］＠∗ˋ∼∣⧵＿＆＃")
_MARKUP = r"[<>\[\]@*`~|\\]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|(?<!\w)#"


def serves(url: str) -> bool:
    """Return whether this module handles the URL, which it does for anything but a plain webhook."""
    return bool(_PASTED.match(url) or _RETIRED_TEAMS.match(url)) or _scheme(_for_apprise(url)) not in {"http", "https"}


def describe(url: str) -> tuple[Destination, str]:
    """Return the URL's destination and its host. The host is empty if it is the service's own."""
    service, plugin = _load(url)
    if service == "Email":
        return Destination(service, ", ".join(address for _, address in plugin.targets)), plugin.smtp_host
    # In the other services' URLs, a secret token stands in the host's place.
    has_host = service in {"Teams", "Mattermost"} or (service == "ntfy" and plugin.mode == "private")
    host = plugin.host if has_host else ""
    return Destination(service, host), host


def send(url: str, message: Outgoing) -> None:
    service, plugin = _load(url)
    if service == "Email":
        plugin.headers["X-Selfmodel-Id"] = message.id
        return mail_each(plugin, message, lambda: _notify(service, plugin, subject(message.title), message.text))
    title, size = chat_text(message.title[:_LONGEST_TITLE], message.site), _in_bytes if service == "ntfy" else _in_units
    room = _LONGEST_IN_TEAMS if service == "Teams" else plugin.body_maxlen - size(f"{title}**\r\n")
    text = fitted_text(chat_text(message.text, message.site), room, size)  # A look-alike takes more bytes.
    return _notify(service, plugin, title, teams_text(text, message.site) if service == "Teams" else text)


def _notify(service: str, plugin: Any, title: str, text: str) -> None:
    # Apprise's way of turning text into Markdown would put backslashes in our links.
    source_format = None if service in {"Teams", "Google Chat"} else "text"
    with _LogWatcher() as witness:
        if plugin.notify(title=title, body=text, body_format=source_format):
            return
    reason = explained(witness.error) if witness.error else Undelivered(f"{service} did not take the message.")
    if witness.saw_delivery:  # A retry would repeat the message to the recipients who already have it.
        raise Undelivered(f"Only some of the recipients got the message. {reason}", tries=1)
    raise reason


def _scheme(url: str) -> str:
    return url.partition("://")[0].lower()


def _for_apprise(url: str) -> str:
    """Rewrite the pasted addresses that Apprise does not read as they are."""
    if found := _DISCORD.fullmatch(url):
        options = [("thread" if name == "thread_id" else name, value) for name, value in parse_qsl(found[2])]
        query = urlencode([(name, value) for name, value in options if name != "wait"])
        return f"https://discord.com/api/webhooks/{found[1]}?{query}".removesuffix("?")
    return f"mmost{found[1]}{found[2]}" if (found := _MATTERMOST.fullmatch(url)) else url


def _load(url: str) -> tuple[str, Any]:
    import apprise  # Imported late, since Apprise takes longer to load than a webhook takes to send.

    if _RETIRED_TEAMS.match(url):
        raise Undelivered("Teams has retired such connectors. Make a webhook with its Workflows app, and paste that.")
    url = _for_apprise(url)
    if _scheme(url) not in SERVICES and not _PASTED.match(url):
        raise Undelivered(f"Start the URL with one of: {', '.join(f'{each}://' for each in ['https', *SERVICES])}")
    parts = apprise.plugins.url_to_dict(url)  # type: ignore[no-untyped-call]
    if not parts or parts["schema"] not in SERVICES:
        raise Undelivered("That address is not complete. Copy the whole of it.")
    if not set(parts["qsd"]) <= _OPTIONS:
        raise Undelivered(f"The URL has an option that is not allowed. These are: {', '.join(sorted(_OPTIONS))}.")
    service = SERVICES[parts["schema"]]
    asset = apprise.AppriseAsset(app_id="Selfmodel", app_desc="Selfmodel", image_url_mask="", image_url_logo="")
    plugin: Any = apprise.Apprise.instantiate(parts, asset=asset)
    if plugin is None or (service == "Email" and (plugin.invalid_targets or not plugin.smtp_host)):
        example = " Try mailtos://USER:PASSWORD@HOST?from=ADDRESS&to=ADDRESS." if service == "Email" else ""
        raise Undelivered(f"Something that {service} needs is missing from the URL, or is wrong.{example}")
    return service, plugin


class _LogWatcher(logging.Handler):
    """Watches Apprise's log for errors and deliveries, since Apprise itself answers only yes or no."""

    error: BaseException | None = None
    saw_delivery = False

    def __enter__(self) -> "_LogWatcher":
        logging.getLogger("apprise").setLevel(logging.DEBUG)
        logging.getLogger("apprise").addHandler(self)
        return self

    def __exit__(self, *error: object) -> None:
        logging.getLogger("apprise").setLevel(logging.NOTSET)
        logging.getLogger("apprise").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.error = sys.exception() or self.error
        self.saw_delivery |= record.levelno == logging.INFO and str(record.msg).startswith("Sent ")


def chat_text(text: str, site: str) -> str:
    """Return the text with mentions, emphasis and disguised links made inert. Links to the site are left whole."""
    return re.sub(f"({_link_to(site)})|{_MARKUP}", lambda found: found[1] or found[0].translate(_LOOK_ALIKES), text)


def teams_text(text: str, site: str) -> str:
    """Return the text for a Teams card, which joins single lines and may not turn a bare address into a link."""
    linked = re.sub(_link_to(site), r"[\g<0>](\g<0>)", chat_text(text, site))
    return "\n\n".join(filter(None, linked.splitlines()))


def fitted_text(text: str, limit: int, size: Callable[[str], int]) -> str:
    """Shorten the text to the limit, but keep its last word, which is the link."""
    if size(text) <= limit:
        return text
    ending = "…\n" + text.split()[-1][: limit // 8]
    kept = bisect_right(list(accumulate(map(size, text[:limit]))), limit - size(ending))
    return text[:kept] + ending


def _in_bytes(text: str) -> int:
    return len(text.encode())


def _in_units(text: str) -> int:
    """Count as UTF-16 does, where an emoji is two. No other service counts a character as more."""
    return len(text.encode("utf-16-le")) // 2


def subject(title: str) -> str:
    """Return the title as a safe subject. A mail program would decode `=?…?=` into any text, even line breaks."""
    return " ".join(title.split()).replace("=?", "= ?")


def _link_to(site: str) -> str:
    return rf"{re.escape(site)}/[\w/?=&%.+~#-]*"
