"""The reference implementation. It needs TensorFlow and NumPy, and nothing else."""
