"""The RS graph."""
