"""Errors, progress and other plumbing that every connector shares."""
