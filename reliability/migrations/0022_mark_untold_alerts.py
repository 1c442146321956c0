from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F


def mark_untold_alerts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """An alert that another domain's message covered had lost its news, and a snooze outlasted its alert."""
    alerts = apps.get_model("reliability", "Alert").objects
    alerts.filter(told=True).update(told_key=F("key"))
    alerts.filter(told=False, closed_at=None).update(news="opened")
    alerts.exclude(closed_at=None).update(snoozed_until=None)


class Migration(migrations.Migration):
    dependencies = [("reliability", "0021_what_channels_have_heard")]

    operations = [migrations.RunPython(mark_untold_alerts, migrations.RunPython.noop)]
