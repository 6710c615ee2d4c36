"""What a model's graph does, read with no TensorFlow."""
