"""Declarations and plumbing."""
