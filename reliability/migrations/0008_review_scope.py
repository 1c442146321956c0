import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def link_decisions(apps: Apps, schema_editor: object) -> None:
    """A review used to copy every entry from its period's start until it was finished."""
    entries = apps.get_model("reliability", "LogEntry").objects.filter(review=None)
    reviews = apps.get_model("reliability", "Review").objects.order_by("id")
    for pk, start, end in reviews.values_list("id", "period_start", "finished_at"):
        entries.filter(at__range=(start, end)).update(review=pk)


class Migration(migrations.Migration):
    dependencies = [("inventory", "0004_trace_url"), ("reliability", "0007_fill_shapes")]
    operations = [
        migrations.AddField(
            model_name="review",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="inventory.agent",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="of_the_past",
            field=models.BooleanField(default=False, help_text="It was of earlier dates, so no period starts from it"),
        ),
        migrations.AddField(
            model_name="review",
            name="owner",
            field=models.TextField(default="", help_text="With the agent, the filters that it was held under"),
        ),
        migrations.AddField(
            model_name="review",
            name="scores",
            field=models.JSONField(help_text="By domain id, as the team then knew them. Release 1 kept none", null=True),
        ),
        migrations.AddField(
            model_name="logentry",
            name="review",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reliability.review",
            ),
        ),
        migrations.RunPython(link_decisions, migrations.RunPython.noop),
    ]
