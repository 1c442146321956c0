from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reliability", "0013_mark_captured")]
    operations = [
        migrations.AddField(
            "review", "mistakes", models.JSONField(default=list, help_text="The costliest of the period")
        ),
    ]
