"""Arithmetic on scores and labels."""
