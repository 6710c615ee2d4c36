"""`explain`: the first op at which two runs of a signature part.

A worker for each side inlines the model's functions (`inline`), describes each tensor as a step (`steps`) and writes
its value to disk (`probe`). The command then matches the two sides' tensors (`matching`), walks back from an output
that differs (`search`), and works out the cause (`causes`, `switches`). `run` puts these together.
"""
