import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inventory", "0012_fill_item_spans")]

    operations = [
        migrations.RemoveConstraint(model_name="item", name="one_item_per_capability"),
        migrations.AlterField(
            model_name="item",
            name="host",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="items", to="inventory.host"
            ),
        ),
        migrations.AlterField(
            model_name="item",
            name="last",
            field=models.BigIntegerField(default=2**63 - 1, help_text="No snapshot with a higher id lists it"),
        ),
        migrations.AlterField(
            model_name="item",
            name="renewed",
            field=models.BooleanField(help_text="Newly available or replaced since the parent of `snapshot`"),
        ),
        migrations.AlterField(
            model_name="item",
            name="snapshot",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="new_items", to="inventory.snapshot"
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(fields=("host", "key", "last"), name="one_item_at_a_time"),
        ),
        migrations.AddIndex(
            model_name="item", index=models.Index(fields=["host", "last", "snapshot"], name="item_by_host")
        ),
    ]
