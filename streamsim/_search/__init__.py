"""Searching items with a learned similarity."""
