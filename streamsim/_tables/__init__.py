"""Matching whole tables: a study of their fields, a fit to any labels, and links or entities."""
