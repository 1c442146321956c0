import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('inventory', '0004_trace_url'),
    ]

    operations = [
        migrations.AddField(
            model_name='host',
            name='listed_at',
            field=models.DateTimeField(help_text='When a person last added or restored it', null=True),
        ),
        migrations.AddField(
            model_name='host',
            name='new_since',
            field=models.DateTimeField(help_text='Its first report, until it has outlasted a CI job', null=True),
        ),
        migrations.CreateModel(
            name='GapClosing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
                ('by', models.TextField()),
                ('gap', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='closings', to='inventory.gap')),
            ],
        ),
    ]
