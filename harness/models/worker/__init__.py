"""The one worker for models. `client` is the command's end, `messages` is shared, and the rest needs TensorFlow."""
