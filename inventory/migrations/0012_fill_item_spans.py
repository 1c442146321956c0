from django.db import migrations

# Each snapshot has had items of its own. Those of a host's last snapshot stay listed, for the next snapshot to share.
_FILL = """
    UPDATE inventory_item SET
        host_id = (SELECT host_id FROM inventory_snapshot WHERE id = snapshot_id),
        last = CASE WHEN snapshot_id IN (SELECT max(id) FROM inventory_snapshot GROUP BY host_id)
            THEN 9223372036854775807 ELSE snapshot_id END"""


class Migration(migrations.Migration):
    dependencies = [("inventory", "0011_item_spans")]

    operations = [migrations.RunSQL([_FILL])]
