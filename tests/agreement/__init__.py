"""The client and the server each compose the block and name a need in code of their own. The two must agree."""
