"""Compiled numerical code. Kernels take arrays and return numbers; they validate nothing."""
