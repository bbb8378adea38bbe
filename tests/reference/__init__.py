"""Slow, dense definitions of the maths, which the fast code is held to."""
