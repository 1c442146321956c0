"""Why a domain fails: the statistics, the samples that they read, and their stored results."""
