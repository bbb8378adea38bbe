"""The Relative Similarity graph, and what is read from it."""
