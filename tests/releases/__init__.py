"""Each release's data and programs must keep working. These tests run the releases, from git's history."""
