"""Template tags and filters for scores and samples."""
