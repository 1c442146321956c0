"""Finding out which binaries, skills and nodes this host has."""
