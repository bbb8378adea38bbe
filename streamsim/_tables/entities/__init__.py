"""From scored pairs to links and entities."""
