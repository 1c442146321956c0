"""Whether the prompt block makes a real model better: `make bench-model`."""
