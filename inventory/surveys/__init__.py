"""What a host was found to have, and how fresh that is."""
