"""The field types and base classes of everything that crosses the API."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from selfmodel_common.shared.secret_shapes import mask, mask_url
from selfmodel_common.shared.text import clean, one_line, shorten

CLOCK_SKEW = timedelta(days=1)
SENT_AT_HEADER = "Selfmodel-Sent-At"
AS_SENT = {"masking": False}  # Pass this as a validation's context to leave secrets unmasked.
_TRAVEL_TIME = timedelta(seconds=1)  # A smaller clock difference may just be the request's time in transit.
_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
_MAX_FIELDS = 50
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)")


class _CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class Reply(_CamelCase):
    """What the server sends."""


class Message(_CamelCase):
    """What a caller sends. An unknown field is refused, so that a typo cannot drop a lesson."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @staticmethod
    def _refuse_too_many_fields(given: object) -> object:
        # Listing every unknown field in the error would take seconds, and most of a gigabyte.
        if isinstance(given, dict) and len(given) > _MAX_FIELDS:
            raise ValueError("has too many unknown fields")
        return given


class QueryParameters(_CamelCase):
    """What a caller puts in the URL."""


class Error(Reply):
    error: str
    message: str
    issues: list[str]


def replies(success: type[Reply] | None) -> dict[object, type[Reply] | None]:
    return {200: success, frozenset({400, 401, 403, 404, 409, 413, 429, 503}): Error}


def plain_text(text: str) -> HttpResponse:
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


def raw_body(*content_types: str) -> dict[str, Any]:
    """Return the OpenAPI description for a route that reads its own body."""
    schemas = {"application/json": {"type": "object"}}
    content = {each: {"schema": schemas.get(each, {"type": "string", "format": "binary"})} for each in content_types}
    return {"requestBody": {"required": True, "content": content}}


PLAIN_TEXT_REPLY = {"responses": {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}}


def _cleaned(cleaner: Callable[[str], str], *, nullable: bool) -> BeforeValidator:
    def validate(value: object) -> object:
        if value is None and nullable:
            return ""
        return cleaner(value) if isinstance(value, str) else value

    return BeforeValidator(validate)


def _masking(limit: int, masker: Callable[[str], str] = mask) -> AfterValidator:
    """Return a validator that masks secrets, then shortens the text, since a mask may be longer than what it hides.

    Put it after the length check, which bounds the work of masking.
    """

    def validate(text: str, info: ValidationInfo) -> str:
        return text if info.context is AS_SENT else _masked_to_fit(text, limit, masker)

    return AfterValidator(validate)


@lru_cache(maxsize=256)  # A batch repeats a few lessons.
def _masked_to_fit(text: str, limit: int, masker: Callable[[str], str]) -> str:
    return shorten(masker(text), limit)


def _allow_null(schema: dict[str, Any]) -> None:
    schema["type"] = ["string", "null"]


def note_arrival(request: HttpRequest, *, seconds_ago: float = 0) -> None:
    """Read the clock as a request arrives, so that a wait for a busy server is not taken for a slow clock."""
    vars(request).setdefault("arrived_at", timezone.now() - timedelta(seconds=seconds_ago))


def _clock_error(request: Any) -> timedelta:
    """Return how far ahead the sender's clock is, or zero if the request does not say when it was sent."""
    if not (sent_at := request.headers.get(SENT_AT_HEADER)):
        return timedelta()
    if not _RFC_3339.fullmatch(sent_at):
        raise ValueError(f"cannot be corrected, since {SENT_AT_HEADER} is no RFC 3339 time with an offset")
    error: timedelta = datetime.fromisoformat(sent_at) - request.arrived_at
    return error if abs(error) > _TRAVEL_TIME else timedelta()


def _moment(value: object, info: ValidationInfo) -> datetime | None:
    if value is None or value == "":
        return None
    if isinstance(value, str) and _RFC_3339.fullmatch(value.upper()):
        value = datetime.fromisoformat(value.upper())
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise ValueError("must be an RFC 3339 time with an offset, such as 2026-05-12T09:30:00Z")
    error = _clock_error(info.context["request"]) if info.context and "request" in info.context else timedelta()
    if value.year < 1900 or value - _EARLIEST < error - CLOCK_SKEW:
        raise ValueError("must not be before 1900")
    if value - timezone.now() > CLOCK_SKEW + error:
        raise ValueError("must not be more than a day ahead")
    return (value - error).astimezone(UTC)


def web_address(text: str) -> str:
    """Return the text if it is blank or safe to link to, and raise ValueError otherwise."""
    with suppress(ValueError):
        if not text or (" " not in text and (url := urlsplit(text)).scheme in {"http", "https"} and url.hostname):
            return text
    raise ValueError("must be an http or https address, with no spaces")


_line = _cleaned(one_line, nullable=False)
_optional_line = _cleaned(one_line, nullable=True)
_optional_text = _cleaned(clean, nullable=True)
_nullable = Field(json_schema_extra=_allow_null)

# Names and ids are not masked, since masking could make two of them equal.
ShortName = Annotated[str, StringConstraints(min_length=1, max_length=100), _line]
Name = Annotated[str, StringConstraints(min_length=1, max_length=255), _line]
Sentence = Annotated[str, StringConstraints(min_length=1, max_length=2000), _line]
# In the optional types, a blank, null or absent value becomes "".
OptionalName = Annotated[str, StringConstraints(max_length=255), _optional_line, _nullable]
OptionalSentence = Annotated[str, StringConstraints(max_length=2000), _optional_line, _nullable]
OptionalId = Annotated[str, StringConstraints(max_length=255), _optional_text, _nullable]
# Free text, which is stored without its secrets.
Phrase = Annotated[Name, _masking(255)]
Text = Annotated[Sentence, _masking(2000)]
OptionalPhrase = Annotated[OptionalName, _masking(255)]
OptionalText = Annotated[OptionalSentence, _masking(2000)]
OptionalNote = Annotated[str, StringConstraints(max_length=10_000), _optional_text, _nullable, _masking(10_000)]
OptionalUrl = Annotated[OptionalSentence, AfterValidator(web_address), _masking(2000, mask_url)]
Moment = Annotated[datetime | None, BeforeValidator(_moment)]

_EXPLANATIONS = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "bool_type": "must be true or false",
    "float_type": "must be a number",
    "string_type": "must be text",
    "string_too_short": "must not be blank",
    "string_too_long": "must be at most {max_length:,} characters",
    "list_type": "must be a list",
    "dict_type": "must be a JSON object",
    "too_short": "must not be empty",
    "too_long": "must have at most {max_length:,} items",
    "model_type": "must be a JSON object",
    "value_error": "{error}",
}


def explain(error: Mapping[str, Any]) -> str:
    """Word one of pydantic's errors as the end of a sentence that starts with the field's name."""
    template = _EXPLANATIONS.get(error["type"])
    return mask(template.format(**error.get("ctx", {})) if template else str(error["msg"]).removeprefix("Input "))
