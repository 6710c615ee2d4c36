"""Reading and describing an `.h5` or a `.keras` file, with no TensorFlow."""
