"""What a shell command shows: whether a check passed, what it found, and whether the command was misused."""
