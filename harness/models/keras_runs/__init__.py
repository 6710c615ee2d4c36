"""Running Keras files. The Keras that wrote a file traces its call, and that graph stands for the model as saved."""
