"""The changes that people make to samples, domains and lessons, such as voiding, merging, rewording and deleting."""
