"""The options that say how to read a file. The page, the command and the API all share them."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import quote
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, FiniteFloat, StringConstraints, ValidationError
from pydantic.alias_generators import to_snake

from reliability.imports.column_names import FIELDS, field_named
from reliability.schemas import checked_labels, masked_labels
from selfmodel_common.api import OptionalName, OptionalSentence, QueryParameters, explain, web_address
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.shared.secret_shapes import mask_url, masked
from selfmodel_common.shared.text import one_line

MEANINGS = {"success": "Success", "failure": "Failure", "voided": "Voided", "skip": "Leave the row out"}

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_NO_CHARACTER_SETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}
# The command-line advice for each question that a file can raise.
_ADVICE = {
    "date_order": " Add --day-first or --month-first.",
    "pass_mark": " Add --pass-mark NUMBER.",
    "encoding": " Or name its encoding, as in --encoding gbk.",
    "sheet": " Add --sheet NAME.",
    "rows": " Add --rows PATH.",
    "add": " To import it even so, add --add.",
    "add_new": " If it is other work, add --add. If it is the same, add --add-new, which skips the equal rows.",
    "value": " Add --value TEXT=MEANING for each, where MEANING is success, failure, voided or skip.",
    "success": " Add --column success=NAME.",
    "domain": " Add --domain NAME, or --column domain=NAME.",
}


def with_advice(message: str, field: str) -> str:
    return f"{message}{_ADVICE.get(field, '')} Nothing was stored."


def _split(pairs: list[str]) -> dict[str, str]:
    if unpaired := [each for each in pairs if "=" not in each]:
        raise ValueError(f"must be two names with “=” between them, not “{masked(one_line(unpaired[0]), 60)}”")
    return {one_line(name): one_line(value) for name, _, value in (each.partition("=") for each in pairs)}


def _known_fields(pairs: list[str]) -> list[str]:
    if unknown := [name for name in _split(pairs) if not field_named(name)]:
        raise ValueError(f"must name {', '.join(FIELDS)} or label.NAME, not “{masked(unknown[0], 60)}”")
    return pairs


def _valid_labels(pairs: list[str]) -> list[str]:
    return [f"{name}={value}" for name, value in masked_labels(checked_labels(_split(pairs))).items()]


def _meanings(pairs: list[str]) -> dict[str, str]:
    return {value_key(text): meaning.strip().lower() for text, _, meaning in (each.rpartition("=") for each in pairs)}


def value_key(cell: object) -> str:
    """Return the form in which a result is shown and looked up."""
    return "" if cell is None else masked(one_line(str(cell)), 60).lower()


def _known_meanings(pairs: list[str]) -> list[str]:
    if not all("=" in pair for pair in pairs) or not set(_meanings(pairs).values()) <= set(MEANINGS):
        raise ValueError("must be a text, then “=”, then success, failure, voided or skip")
    return [f"{text}={meaning}" for text, meaning in _meanings(pairs).items()]


def _known_zone(name: str) -> str:
    if name and name not in available_timezones():
        raise ValueError("must be a name such as Europe/Berlin or UTC")
    return name


def _known_encoding(name: str) -> str:
    with suppress(LookupError):
        if not name or (codecs.lookup(name).name not in _NO_CHARACTER_SETS and "a".encode(name)):
            return name
    raise ValueError("must be a name such as utf-8, gbk, shift_jis or cp1251")


def _valid_link(address: str) -> str:
    if address and len(_PLACEHOLDER.findall(web_address(address))) != 1:
        raise ValueError("must name one column in braces, as in https://traces.example.com/{traceId}")
    return mask_url(address)


_Pairs = Annotated[list[Annotated[str, StringConstraints(max_length=400)]], Field(max_length=40)]


class ImportOptions(QueryParameters):
    run: OptionalName = Field("", description="Take the whole file as one run of this name")
    domain: OptionalName = Field("", max_length=100, description="The domain of every row")
    column: Annotated[_Pairs, AfterValidator(_known_fields)] = Field([], description="FIELD=SOURCE")
    label: Annotated[_Pairs, AfterValidator(_valid_labels)] = Field([], description="NAME=VALUE, for every row")
    pass_mark: FiniteFloat | None = Field(None, description="The least number that is a success")
    value: Annotated[_Pairs, AfterValidator(_known_meanings)] = Field([], description="TEXT=MEANING, for a result")
    day_first: bool | None = None
    time_zone: Annotated[OptionalName, AfterValidator(_known_zone)] = ""
    encoding: Annotated[OptionalName, AfterValidator(_known_encoding)] = ""
    sheet: OptionalName = ""
    rows: OptionalName = Field("", description="The dotted path of the list of rows in a JSON file")
    link: Annotated[OptionalSentence, AfterValidator(_valid_link)] = Field("", description="An address with {COLUMN}")
    amend: bool = Field(False, description="Each row amends the outcome that has its id")
    add: bool | Literal["new"] = Field(
        False, description="Replace nothing, and count rows that may be repeats or have no date. `new` skips equal rows"
    )

    @classmethod
    def of_flags(cls, flags: Mapping[str, Any]) -> "ImportOptions":
        try:
            return cls(**{name: flags[name] for name in cls.model_fields if flags.get(name) is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = to_snake(str(problem["loc"][0]))
            unknown = "Unknown time zone. " if name == "time_zone" else ""
            raise InvalidRequest(f"{unknown}--{name.replace('_', '-')} {explain(problem)}.") from error

    @property
    def columns(self) -> dict[str, str]:
        """Return the chosen column of each field. An empty name leaves the field unfilled."""
        linked = {"url": found[1]} if (found := _PLACEHOLDER.search(self.link)) else {}
        return {field_named(name): source for name, source in _split(self.column).items()} | linked

    @property
    def meanings(self) -> dict[str, str]:
        return _meanings(self.value)

    def link_for(self, cell: object) -> str:
        return _PLACEHOLDER.sub(quote(str(cell).strip(), safe=""), self.link)

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None

    @property
    def labels(self) -> dict[str, str]:
        return checked_labels(_split(self.label))
