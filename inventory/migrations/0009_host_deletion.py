from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0008_admin_actions"),
    ]

    operations = [
        migrations.AddField(
            model_name="host",
            name="former_key",
            field=models.CharField(max_length=32, null=True),
        ),
    ]
