"""The log-odds that a pair is a match, with labels or without."""
