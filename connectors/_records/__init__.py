"""From whatever a record looks like to the one shape that the engine takes."""
