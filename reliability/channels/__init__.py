"""Where messages go, and how they get there."""
