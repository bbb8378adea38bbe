"""`dedupe`, `link` and `suggest`, on tables from files and from Python alike."""
