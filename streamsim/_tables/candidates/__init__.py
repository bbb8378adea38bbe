"""Finding the pairs that are worth comparing."""
