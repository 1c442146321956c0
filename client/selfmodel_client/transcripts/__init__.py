"""Reading the transcripts that agent programs keep. No format is a promised interface, so every field is optional."""
