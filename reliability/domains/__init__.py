"""Finding domains, logging changes to them, and listing, exporting and summarising their samples."""
