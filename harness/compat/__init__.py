"""Every TensorFlow or Keras version difference, and every private TensorFlow name. Internal."""
