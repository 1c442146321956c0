import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inventory", "0010_automatic_trials")]

    operations = [
        migrations.AddField(
            model_name="item",
            name="host",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="items",
                to="inventory.host",
            ),
        ),
        migrations.AddField(model_name="item", name="last", field=models.BigIntegerField(null=True)),
    ]
