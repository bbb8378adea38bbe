"""Everything under --state DIR."""
