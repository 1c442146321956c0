"""Deleting rows and everything that refers to them, a few rows at a time.

The code follows the models' relations, so a new table needs no change here. A row with a required foreign key to a
deleted row is deleted too, and a nullable foreign key is set to null unless it cascades. A row that refers to an agent
is always deleted: a key or a channel with no agent would belong to the whole team.
"""

from typing import Any

from django.db.models import CASCADE, ForeignKey, Model, QuerySet

from inventory.models import Agent


def purge(rows: QuerySet[Any], room: int) -> int:
    """Delete or update at most `room` rows, and return the room that is left. If any is left, all `rows` are gone."""
    if not (ids := _first_ids(rows, room)):
        return room
    for link in _links_to(rows.model):
        referring = link.model._base_manager.filter(**{f"{link.name}__in": ids})
        stays = link.null and link.remote_field.on_delete is not CASCADE and rows.model is not Agent
        room = _cut(link, referring, room) if stays else purge(referring, room)
        if not room:
            return 0
    ids = ids[:room]
    rows.model._base_manager.filter(pk__in=ids).only("pk").delete()
    return room - len(ids)


def _cut(link: "ForeignKey[Any, Any]", rows: QuerySet[Any], room: int) -> int:
    return room - link.model._base_manager.filter(pk__in=_first_ids(rows, room)).update(**{link.name: None})


def _first_ids(rows: QuerySet[Any], count: int) -> list[int]:
    return list(rows.order_by().values_list("pk", flat=True)[:count])


def _links_to(model: type[Model]) -> "list[ForeignKey[Any, Any]]":
    relations: list[Any] = [each for each in model._meta.get_fields(include_hidden=True) if each.auto_created]
    return [each.field for each in relations if each.one_to_many or each.one_to_one]
