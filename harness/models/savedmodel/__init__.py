"""Reading and describing a SavedModel, with no TensorFlow and no NumPy, so that `inspect` is quick."""
