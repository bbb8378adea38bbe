"""The models that are one matrix, and the maps that they make of items."""
