"""Gap reports, and `capability-gaps.md`."""
