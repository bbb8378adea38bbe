"""The matcher: its ways of comparing two items, called views, and their blend."""
