"""Keeping users' text inert in chat and in mail headers."""

import re

# Each chat has its own escapes, and some have none for a mention. A look-alike is inert in all of them.
_LOOK_ALIKES = str.maketrans("<>[]@*`~|\\_&#", "‹›［］＠∗ˋ∼∣⧵＿＆＃")
_MARKUP = r"[<>\[\]@*`~|\\]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|(?<!\w)#"


def chat_text(text: str, site: str) -> str:
    """No mention, emphasis or link that hides its address. Links to the site are left whole."""
    return re.sub(f"({_link_to(site)})|{_MARKUP}", lambda found: found[1] or found[0].translate(_LOOK_ALIKES), text)


def teams_text(text: str, site: str) -> str:
    """A card joins single lines, and may not make a bare address a link."""
    linked = re.sub(_link_to(site), r"[\g<0>](\g<0>)", chat_text(text, site))
    return "\n\n".join(filter(None, linked.splitlines()))


def fitted_text(text: str, limit: int) -> str:
    """Cut before the last word, which is the link."""
    if len(text) <= limit:
        return text
    ending = "…\n" + text.split()[-1][: limit // 2]
    return text[: limit - len(ending)] + ending


def subject(title: str) -> str:
    """A mail program would decode `=?…?=` into any text at all, line breaks too."""
    return " ".join(title.split()).replace("=?", "= ?")


def _link_to(site: str) -> str:
    return rf"{re.escape(site)}/[\w/?=&%.+~#-]*"
