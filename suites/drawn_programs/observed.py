"""What a program leaves to see, as plain data."""

import numpy as np
import tensorflow as tf

from ..loaders import session_loader, signatures_of

v1 = tf.compat.v1


def started_session():
    """A session that runs its graph as it is: optimizing one takes longer than the few runs that it would speed up."""
    config = v1.ConfigProto(inter_op_parallelism_threads=-1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    session = v1.Session(config=config)
    session.run([v1.global_variables_initializer(), v1.local_variables_initializer(), v1.tables_initializer()])
    return session


def by_text(values):
    """A MultiHead's predictions have pairs for keys."""
    return {str(key): value for key, value in values.items()}


def summaries_now(session):
    """Each scalar of the graph's summaries, and the sum of each histogram."""
    merged = v1.summary.merge_all()
    if merged is None:
        return {}
    values = v1.Summary.FromString(session.run(merged)).value
    return {value.tag: np.float32(value.simple_value + value.histo.sum) for value in values}


def served_by(session, export_outputs):
    """The method and the answers of each signature that an export would have."""
    examples = v1.placeholder(tf.string, [None])
    names, fetches = {}, {}
    for name, output in export_outputs.items():
        signature = output.as_signature_def({"examples": examples})
        label = f"{name}, by {signature.method_name}"
        if signature.method_name.endswith("predict"):  # These repeat the predictions, so their names are enough.
            names[label] = " ".join(sorted(signature.outputs))
        else:
            fetches[label] = {key: info.name for key, info in signature.outputs.items()}
    return names | session.run(fetches)


def events_in(folder):
    """The steps at which each tag was written, in each folder that has event files."""
    v1.summary.FileWriterCache.clear()
    steps = {}
    for path in sorted(folder.rglob("*.tfevents.*")):
        for event in v1.train.summary_iterator(str(path)):
            for value in event.summary.value:
                steps.setdefault(f"{path.parent.relative_to(folder)}: {value.tag}", set()).add(event.step)
    return {tag: sorted(found) for tag, found in sorted(steps.items())}


def variables_of(model):
    checkpoint = tf.train.load_checkpoint(model.latest_checkpoint())
    return {name: checkpoint.get_tensor(name) for name in model.get_variable_names()}


def exported(folder, signature="serving_default", /, **inputs):
    """An export's signatures, and the answer of one of them."""
    with session_loader(folder) as call:
        return {"signatures": signatures_of(folder), "answer": call(signature, **inputs)}
