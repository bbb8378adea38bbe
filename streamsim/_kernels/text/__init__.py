"""Learning on text: hashed tokens, and a diagonal matrix over them."""
