"""From cells to columns of a kind, and how two records compare in each."""
