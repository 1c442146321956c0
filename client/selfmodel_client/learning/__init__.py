"""`selfmodel learn`: what the transcripts on this host say about an agent's mistakes."""
