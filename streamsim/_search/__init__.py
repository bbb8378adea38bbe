"""Finding things with a similarity: the nearest items, duplicates, and pairs worth labelling."""
