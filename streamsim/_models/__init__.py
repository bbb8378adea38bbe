"""What is learned: each model owns its state, and runs kernels on valid rows."""
