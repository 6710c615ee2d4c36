"""The file by which a loaded model's errors point at the Python lines that made its ops."""

from collections.abc import Mapping

import tensorflow as tf

from harness.compat.op_defs import GraphDebugInfo


def write_debug_info(folder: str, graphs: Mapping[str, tf.Graph]) -> None:
    """Write each op's stack into the model at `folder`. `graphs` has each function's graph, by its saved name."""
    info = GraphDebugInfo()
    file_indices: dict[str, int] = {}
    for function_name, graph in graphs.items():
        for op in graph.get_operations():
            stack = info.traces[f"{op.name}@{function_name}"].file_line_cols
            for frame in op.traceback or ():
                file_index = file_indices.setdefault(frame.filename, len(file_indices))
                stack.add(file_index=file_index, line=frame.lineno, func=frame.name)
    info.files.extend(file_indices)

    tf.io.gfile.makedirs(tf.io.gfile.join(folder, "debug"))
    with tf.io.gfile.GFile(tf.io.gfile.join(folder, "debug", "saved_model_debug_info.pb"), "wb") as file:
        file.write(info.SerializeToString(deterministic=True))
