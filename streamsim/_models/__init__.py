"""The models. Each owns what it has learned, and runs kernels on valid rows."""
