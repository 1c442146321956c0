"""How often an agent gets each kind of work right, and what it should learn from that."""
