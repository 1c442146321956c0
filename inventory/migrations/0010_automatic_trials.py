from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("inventory", "0009_host_deletion")]

    # The default is for new agents. It is not in the database, so no table and no stored agent changes.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    "agent",
                    "auto_trials",
                    models.BooleanField(default=True, help_text="A trial starts when a weak domain recovers"),
                )
            ]
        )
    ]
