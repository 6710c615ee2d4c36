"""A test and benchmark harness for TensorFlow's export paths. The Python interface is `harness.reference`."""
