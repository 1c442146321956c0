from django.apps.registry import Apps
from django.db import migrations

from reliability.lessons.shapes import shape_key
from selfmodel_common.sql.storing import update_rows


def fill(apps: Apps, schema_editor: object) -> None:
    model, after = apps.get_model("reliability", "Lesson"), 0
    while rows := list(model.objects.filter(pk__gt=after).order_by("id").values_list("id", "text")[:5000]):
        update_rows(model, ["shape"], [(shape_key(text), pk) for pk, text in rows])
        after = rows[-1][0]


class Migration(migrations.Migration):
    dependencies = [("reliability", "0006_trials")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
