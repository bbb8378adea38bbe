"""From what a caller hands in to rows."""
