"""`python -m bench.masking`: what masking costs, and that hostile text costs no more a character as it grows."""

import re
import time
import timeit
from collections.abc import Callable, Iterator

from bench.report import at_most, row, table
from selfmodel_common.shared.secret_shapes import mask, mask_url
from tests.secret_cases import PASSWORDS, TOKENS

SHORT, LONG = 2_000, 16_000
EVERY_CLUE = " -----begin @ </ --key -p -u token= sk- cookie"
USUAL = {
    "A short lesson": "skipped the smoke test",
    "A long lesson": "ran the migration against the wrong database, and did not check the row counts afterwards",
    "One about secrets": "the token expired before the password was checked",
    "One with a label": "Unexpected token: } in the settings file",
    "One with a secret": "could not connect to postgres://app:swordfish@db/prod",
}


def microseconds(work: Callable[[str], str], text: str, times: int = 1, tries: int = 3) -> float:
    return min(timeit.repeat(lambda: work(text), number=times, repeat=tries, timer=time.process_time)) / times * 1e6


def hostile() -> Iterator[tuple[str, str]]:
    """A start, and what is repeated after it: each form up to its secret, or one of its characters or words."""
    for form in TOKENS + PASSWORDS:
        start = form.partition("§")[0]
        yield from (("", start), ("", start[:-1]), ("", f"{start}a "), ("", f"{start}a1b2c3d4"))
        yield from ((start, piece) for piece in {"a", "1", " ", "\\", *re.findall(r"\w+\W?|\W", form)})


def grown(start: str, piece: str, length: int) -> str:
    return start + piece * (length // len(piece)) + EVERY_CLUE


def main() -> None:
    table("Usual text", "Text", "Characters", "µs")
    for name, text in USUAL.items():
        row(name, str(len(text)), microseconds(mask, text, 2000))
    table("Hostile text", "Function", "Texts", "Most µs a character", f"Worst rise in that, from {SHORT:,} to {LONG:,}")
    cases = sorted(set(hostile()))
    for work, some in ((mask, cases), (mask_url, [each for each in cases if "://" in "".join(each)])):
        costs = {each: [microseconds(work, grown(*each, n), tries=1) / n for n in (SHORT, LONG)] for each in some}
        # The worst are timed again, with more care.
        worst = sorted(some, key=lambda each: costs[each][1])[-10:]
        worst += sorted(some, key=lambda each: costs[each][1] / costs[each][0])[-10:]
        again = [[microseconds(work, grown(*each, n)) / n for n in (SHORT, LONG)] for each in worst]
        rise = max(long / short for short, long in again)
        row(work.__name__, str(len(some)), max(long for _, long in again), at_most(rise, 2))


if __name__ == "__main__":
    main()
