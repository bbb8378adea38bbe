"""A state, for people and for other tools."""
