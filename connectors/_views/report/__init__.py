"""`streamsim report`: one HTML file, with no script and no need of a network."""
