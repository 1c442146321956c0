"""Putting checked outcomes aside as JSON, and getting them back without cleaning and masking every text again."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field, TypeAdapter, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from reliability.schemas import ImportedOutcome
from selfmodel_common.api import AS_SENT

CheckedRow = tuple[str, ImportedOutcome]  # An outcome, with its place in the file.


def _type_and_default(field: FieldInfo) -> Any:
    return field.annotation, Field(default_factory=field.default_factory) if field.default_factory else field.default


_Checked: Any = create_model(
    "CheckedOutcome",
    __base__=ImportedOutcome,
    **{name: _type_and_default(field) for name, field in ImportedOutcome.model_fields.items()},
)
_Checked.__pydantic_decorators__.model_validators.clear()  # With one, pydantic first parses each row to a dict.
_Checked.model_rebuild(force=True)
_ROWS: TypeAdapter[list[tuple[str, Any]]] = TypeAdapter(list[tuple[str, _Checked]])
_dump = ImportedOutcome.__pydantic_serializer__.to_json


def pack(place: str, outcome: ImportedOutcome) -> bytes:
    return b"[%b,%b]" % (to_json(place), _dump(outcome, exclude_defaults=True))


def joined(rows: Iterable[bytes]) -> bytes:
    return b"[%b]" % b",".join(rows)


def unpack(rows: bytes) -> list[CheckedRow]:
    return _ROWS.validate_json(rows, context=AS_SENT)
