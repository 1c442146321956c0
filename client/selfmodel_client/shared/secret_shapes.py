"""Masking text that is labelled or shaped like a secret, and leaving ordinary lessons alone.

Masking takes time linear in the text. To keep it so, a pattern must either consume what it has read, or fail within a
bounded distance or before the next place where it could start.
"""

import re
from functools import cache

from .text import shorten

MASK = "[masked]"

# Labels. Any value after a _PASSWORD label is a secret. After a _TOKEN label, only a random-looking value is.
_KEY_KINDS = "api|access|private|secret|account|signing|encryption|master|license|subscription"
_PASSWORD = (
    rf"(?:pass(?:word|wd|phrase)|secret(?:_key_base)?|(?:{_KEY_KINDS})[_-]?key|(?:access|auth|refresh|api)[_-]?token"
    r"|(?<!_to)(?-i:_PASS|_PWD|_TOKEN)|db[_-]pass|(?<=[;?&])(?:pwd|token))"
)
_TOKEN = rf"(?:{_PASSWORD}|token|credentials?|(?:{_KEY_KINDS}) key|(?<!_to)[_-](?:pass|pwd)|(?<=[?&])(?:key|sig))"

# These come between a label and its value. JSON inside JSON has backslashes before its quotes.
_QUOTE = r"""(?:\\{0,7}+["'])"""
_AS_VALUE = rf"(?:,?\s{{1,20}}+{_QUOTE}?|,{_QUOTE})value{_QUOTE}?"  # {"name": "password", "value": ...}
_EQUALS = rf"{_QUOTE}?(?:\]|{_AS_VALUE})?(?: {{0,20}}+(?:=>|:=) ?| {{1,20}}+= ?|=)(?![=>])"
_COLON = rf"{_QUOTE}?(?:{_AS_VALUE})? ?:[ \t]{{0,20}}+(?!:|=|\d{{1,5}}/)"
_NEXT_ARGUMENT = rf"(?:{_QUOTE}, ?| )"
_OPENING = rf"(?:\[ ?(?={_QUOTE})|b(?={_QUOTE}))?"  # This opens a list, or a bytes literal.

# Values.
_CHARACTER = r"""[^\s"'`&,;\\”…]"""
_END = rf"[.:!?)\]}}]{{0,3}}+(?!(?!<){_CHARACTER})"
_WORD = rf"""(?:{_CHARACTER}|[&,;](?={_CHARACTER})(?![\w.-]{{1,40}}+[=:])|\\(?![\\"'nr]))+"""
_QUOTED = rf"(?P<quote>{_QUOTE})(?![\s,)\]}}])(?:(?!(?P=quote))(?:\\.|.))+(?P=quote)?"
_STATUS = (
    "true|false|null|none|nil|undefined|yes|no|not|n/a|ok|on|off|str|string|int|bytes|bool|optional|empty|blank|unset|set"
    "|required|missing|invalid|incorrect|wrong|bad|weak|unknown|mismatch|timeout|forbidden|unavailable|hidden|absent"
    "|expired|revoked|denied|rejected|refused|failed|changed|unchanged|rotated|malformed|unauthorized|redacted|locked"
    "|this|the|is|was|must|cannot|can't|should|too|field|flag|option|argument|instead|here|value|pass|pw|key|token"
    r"|secret|password|sha\d{1,3}|oauth2|base64|[a-z]{0,40}(?:error|exception)"
)
# These values are no secret: a status word, a variable, a call, a path, a placeholder, a mask, or a cut word.
_NO_SECRET = (
    rf"(?:{_STATUS}|[a-z_.]{{1,40}}[_.](?:password|key|token)|client_secret|[*x.]{{1,64}}+|%s){_END}"
    rf"|(?-i:\$[A-Z_][A-Z\d_]{{0,60}}|\$[a-z_]{{1,40}}){_END}|\$[{{(]|%\(|self\.|base64\.|[a-z_.]{{3,60}}+[(\[]"
    r"|(?-i:\.{0,2}/[a-z_.]{2,20}+/)|~/|b?[\[<{]|\((?!\S)|[a-z_.]{1,40}+…"
)
_IS_GIVEN = rf"(?!{_QUOTE}?(?:{_NO_SECRET}))"
_IS_RANDOM = (
    rf"(?={_QUOTE}?(?=[\w.~+/=%:-]{{6}})[\w.~+/=%:-]{{0,32}}?"
    r"(?-i:[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]{2}|[a-z]{16}|[A-Z]{16}|\d{9}))"
)
# In "password: authentication failed" a plain word starts a sentence. A word that ends the line may be the password.
_PLAIN_WORD = r"[^\W\d]{1,30}+(?:['-][^\W\d]{1,30}+){0,3}"
_IS_NO_PROSE = rf"(?!-|{_PLAIN_WORD}[.:,;)]{{0,3}}+ (?!-)|\d{{1,3}}{_END}|\W{{1,3}}(?!\S))"
_VALUE = rf"{_IS_GIVEN}(?:{_QUOTED}|{_WORD})"

_ARGUMENT = rf"""{_NEXT_ARGUMENT}{_QUOTE}?(?!-)[^\s"']{{1,100}}+"""
_OPTION = rf"""{_NEXT_ARGUMENT}{_QUOTE}?(?!-p)-[^\s"']{{1,100}}+"""
_TAKES_PASSWORD = (
    r"\b(?:(?:mysql|mariadb|mongo)[a-z-]{0,10}+|sshpass|7z|(?:docker|podman|registry|az|oc|cf)\W{1,4}login)"
)
_SCHEME = r":\\?/\\?/"
_HEADER = rf"(?:{_EQUALS}|{_COLON}|{_QUOTE}, ?(?=b?{_QUOTE})){_OPENING}{_QUOTE}?"
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?=.{0,100}?[A-Za-z\d+/]{16})"
_GIVING = r"[a-z_]{0,9}+(?:[^a-z=:]{1,30}+value)?[^a-z=:]{0,30}+[=:]"

# Each key is a cheap clue, and its patterns are tried only on a text whose lower case has that clue. The search slows
# at each letter that can start a clue, so "token" goes by the rarer "ken". The first group of a pattern is kept.
_SHAPES = {
    "-----begin": [rf"(?s)(){_PRIVATE_KEY}.*?(?:-----END [A-Z ]{{0,40}}-----|\Z)"],
    # These tokens have a prefix that names their service.
    "k_live_|k_test_|gh[pousr]_|b_pat_|pat-|xox|k-(?<=sk-)|_(?<=hf_|sm_|pm_)|pypi-|kia|sia|za(?<=aiza)|yj|ks[./]": [
        r"()(?:[sr]k_(?:live|test)_|gh[pousr]_(?=[^\W_]{16})|github_pat_|glpat-|xox[a-z]-)[\w-]{16,}",
        r"()(?<![\w-])(?:sk-|hf_|npm_|pypi-)(?=[\w-]{0,30}?(?:[A-Z]|[a-z\d]{16}))[\w-]{16,}",
        r"()\b(?:A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{16,}|sm_[\da-f]{32,})",
        r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]{20,}",
    ],
    # These match a URL's password, which may hold an @ or a slash, and a token in the place of the URL's user.
    "@": [
        rf"""({_SCHEME}[^\s/:?#"\[]*+:)(?!\d{{1,5}}[?#,'])(?i:(?!(?:pass|password|pw)@){_IS_GIVEN})"""
        r"""[^\s/"]+(?=@(?!sha256:))""",
        rf"""({_SCHEME}[\w.-]++:)(?![\dA-Z]{{0,5}}/)(?![\[<{{$])(?=[^\s"@:/]*+/)[^\s"@:]++(?<!/)(?=@)""",
        rf"({_SCHEME}){_IS_RANDOM}[\w-]{{16,}}+(?=@)",
    ],
    "uthorization|bearer |cookie": [
        rf"(?i)(authorization{_HEADER})(?:(?:basic|bearer|token|bot|negotiate|ntlm|apikey) "
        rf"(?!(?-i:[A-Z]?[a-z-]{{1,15}}+){_END})|{_IS_RANDOM}(?!AWS4)){_IS_GIVEN}{_WORD}",
        rf"(?i)(\bbearer ){_IS_RANDOM}{_IS_GIVEN}[\w.~+/=-]{{6,}}",
        rf"(?i)(cookie{_HEADER})[\w.-]{{1,64}}+={_IS_GIVEN}{_WORD}(?:; ?[\w.-]{{1,64}}+=(?:{_WORD})?)*",
    ],
    # Labelled values. After a path's slash or a colon, a label is a name, as in "/etc/passwd: No such file".
    "|".join(label + _GIVING for label in ("pass", "pwd", "cret", "key", "ken", "credential", "sig", "uth")): [
        rf"(?i)({_PASSWORD}(?:{_EQUALS}{_OPENING}|{_COLON}{_OPENING}(?={_QUOTE}))){_VALUE}",
        rf"(?i)((?<![/:])(?!(?<=\w )secret){_PASSWORD}{_COLON})(?<=\s){_IS_NO_PROSE}{_VALUE}",
        rf"(?i)((?<!unexpected )(?!(?<=[/:])\w{{1,20}}+:){_TOKEN}(?:{_EQUALS}|{_COLON}){_OPENING}){_IS_RANDOM}{_VALUE}",
        rf"(?i)((?:(?-i:_KEY)|signature|auth)(?:{_EQUALS}|{_COLON}))(?={_QUOTE}?[\w+/%-]{{16}}){_IS_RANDOM}{_VALUE}",
    ],
    r"</|<\\/": [
        rf"(?i)(<(?P<tag>[\w:.-]{{0,40}}?(?:(?P<sure>{_PASSWORD})|token))(?: [^<>]{{0,200}}+)?>\s{{0,40}}+"
        rf"(?><!\[CDATA\[|))(?(sure)|{_IS_RANDOM}){_IS_GIVEN}[^<]+?(?=(?:\]\]>)?<\\?/(?P=tag)>)"
    ],
    # Command lines, as a shell takes them or as a list.
    r"--(?<![\w-]--)[a-z-]{0,40}?(?:pass|secret|key|token)": [
        rf"(?i)((?<![\w-])--(?!no-)[a-z-]{{0,30}}?(?:{_PASSWORD}|token){_NEXT_ARGUMENT})"
        rf"(?!id=|{_QUOTE}-){_IS_NO_PROSE}{_VALUE}"
    ],
    r"-(?<!\w-)p": [
        rf"({_TAKES_PASSWORD}(?:{_ARGUMENT})?(?:{_OPTION}(?:{_ARGUMENT})?){{0,8}}{_NEXT_ARGUMENT}{_QUOTE}?-p"
        rf"(?>{_NEXT_ARGUMENT}|))(?!{_QUOTE}?(?:-|[\d.]{{1,15}}+:\d|\d{{1,5}}{_END}))"
        rf"(?i:(?:(?<=-p)|(?<=sshpass -p )|{_IS_NO_PROSE}){_VALUE})",
        rf"""(?i)((?<!mkdir["'], ){_QUOTE}-p{_QUOTE}, ?)(?![^\s,]{{0,100}}?[/:]){_IS_RANDOM}{_VALUE}""",
    ],
    r"-u\W|-user\W": [
        rf"(?i)((?:(?<![\w-])-u|--user)(?:{_NEXT_ARGUMENT}|=){_QUOTE}?(?P<user>[a-z][\w.@-]{{0,63}}+):)"
        rf"(?!/|(?P=user){_END}){_IS_GIVEN}{_WORD}"
    ],
}
_ANY_CLUE = re.compile("|".join(_SHAPES))
_compiled = cache(re.compile)  # Patterns are compiled when first needed, since the client's hook has to start quickly.
_USER_AND_HOST = re.compile(r"([^/]*+//)([^/?#]*@)?([^/?#]*+)(.*)", re.DOTALL)


def mask(text: str) -> str:
    lowered = text.lower()
    if _ANY_CLUE.search(lowered):
        for clue, patterns in _SHAPES.items():
            for pattern in patterns if _compiled(clue).search(lowered) else ():
                text = _compiled(pattern).sub(_keep_the_label, text)
    return text


def _keep_the_label(match: re.Match[str]) -> str:
    return match[1] + MASK


def mask_label(name: str, value: str) -> str:
    """Return the label's value, masked if the value or the label's name shows a secret. The name must have no "="."""
    pair = f"{name}={value}"
    if (masked := mask(pair)) == pair:
        return value
    return mask(value) if masked.endswith(f"={mask(value)}") else MASK


def mask_url(url: str) -> str:
    """Mask a URL and keep it valid. A mask's brackets may not precede the path, so a password goes with its user."""
    if not (parts := _USER_AND_HOST.match(url)):
        return mask(url)
    scheme, user, host, rest = parts.groups("")
    if ":" in user or (user and MASK in mask(scheme + user)):
        user = ""
    masked = mask(host + rest)  # A webhook is known by its host.
    return scheme + user + (masked if masked.startswith(host) else host + mask(rest))


_LONGEST_SECRET = 10_000


def masked(text: str, limit: int) -> str:
    """Mask the text and then cut it, since half a secret is not recognised. Text far past the limit is not read."""
    return shorten(mask(text[: limit + _LONGEST_SECRET]), limit)
