"""Recording how work went."""
