"""Finding why a domain fails: loading its samples, testing explanations, and storing the assessment."""
