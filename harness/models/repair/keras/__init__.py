"""Moving a Keras 2 file to Keras 3.

Keras 2 loads the file and `describe` makes a `blueprint` of the model. In another process, `build` makes a Keras 3
model from that. `move` runs both, and proves the result.
"""
