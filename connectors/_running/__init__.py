"""The loop that takes batches from a source, through a session, to sinks."""
