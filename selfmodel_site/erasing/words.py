"""Patterns for where a word begins and ends, in plain text and in escaped text."""

# Thai, Lao, Tibetan, Myanmar, Khmer, Chinese and Japanese put no spaces between words. Korean joins particles to them.
_UNSPACED = (
    "\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff"
)
# Accents, and the vowel signs of Hebrew, Arabic and the Indian scripts, which `\w` leaves out.
_SIGNS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0980-\u0dff"

LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_SIGNS}])"
# The last character of an escape is no letter of the next word.
WORD_START = rf"(?:(?<!{LETTER})|(?<=\\(?-i:[nrt]))|(?<=%[0-9a-f]{{2}})|(?<=%25[0-9a-f]{{2}})|(?<=\\u[0-9a-f]{{4}}))"
WORD_END = f"(?!{LETTER})"
