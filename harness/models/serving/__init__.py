"""What TF Serving does with its default flags, as `inspect`, `check` and `diff` apply it.

Each rule is one file, which names the file below `tensorflow_serving/` that it was read from, in tensorflow/serving at
commit 9d981c5. `in_files`, `in_runs` and `in_diff` apply them. Only the last two need NumPy.
"""
