"""Settings and records in; a measured model, scores and snapshots out. It does no I/O."""
