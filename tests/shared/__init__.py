"""The rules that both distributions ship. They have one source, so each is tested once."""
