"""What people change: voiding, merging, renaming, rewording and deleting."""
