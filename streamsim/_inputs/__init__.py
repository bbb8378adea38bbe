"""Turning the items and pairs that a caller hands in into valid rows."""
