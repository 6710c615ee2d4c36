"""Which runtimes can run a graph: rules, over snapshots of what each runtime knows. No TensorFlow. Internal."""
