from typing import Any

from django.db import migrations

_STILL_LISTED = 2**63 - 1
_CONTENT = ("key", "kind", "name", "available", "version", "path", "description", "produces", "detail")


def share_items(apps: Any, schema_editor: Any) -> None:
    """Each snapshot has had a copy of every item. Keep the first copy of an item that did not change."""
    items = apps.get_model("inventory", "Item").objects
    snapshots = apps.get_model("inventory", "Snapshot").objects.order_by("host", "id")
    listed: dict[tuple[object, ...], int] = {}
    last_host = None
    for host, snapshot in list(snapshots.values_list("host", "id")):
        ending, listed, copies = listed if host == last_host else {}, {}, []
        for pk, renewed, *fields in items.filter(snapshot=snapshot).values_list("id", "renewed", *_CONTENT):
            if (content := tuple(fields)) in ending and not renewed:
                listed[content] = ending.pop(content)
                copies.append(pk)
            else:
                listed[content] = pk
        items.filter(pk__in=copies).delete()
        items.filter(pk__in=ending.values()).update(last=snapshot - 1)
        items.filter(snapshot=snapshot).update(host=host, last=_STILL_LISTED)
        last_host = host


class Migration(migrations.Migration):
    dependencies = [("inventory", "0011_item_spans")]

    operations = [migrations.RunPython(share_items)]
