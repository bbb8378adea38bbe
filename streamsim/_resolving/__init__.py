"""Keeping the entities of records that come, change and go."""
