"""Fast SQL for the write path, where building a queryset takes several times as long as running it."""
