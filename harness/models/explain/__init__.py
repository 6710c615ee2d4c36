"""`explain`: the first op at which two runs of a signature part.

A worker for each side inlines the model's functions, describes each tensor as a step and writes its value to disk. The
command then matches the two sides' tensors (`matching`), walks back from an output that differs (`search`), and works
out the cause (`causes`, `switches`). `signature` and `run` put these together.
"""
