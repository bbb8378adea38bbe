"""Training the networks that score a table's pairs. None of this is part of the package."""
