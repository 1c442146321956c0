"""What an agent can run on each of its hosts."""
