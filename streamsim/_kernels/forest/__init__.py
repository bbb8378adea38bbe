"""The hierarchy forest."""
