"""Finding out whether lessons help."""
