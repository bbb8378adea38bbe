"""Recordings: finding files, telling their format, and reading them."""
