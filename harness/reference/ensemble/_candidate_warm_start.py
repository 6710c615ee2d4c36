"""The warm start of an Estimator that is a candidate, whose variables have longer names than in its own graph."""

import re
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.graphs import saveables_by_name
from harness.reference.estimator import WarmStartSettings


def warm_start_candidate(settings: WarmStartSettings, variables: Sequence[tf.Variable]) -> None:
    """Make the initializers of a candidate's variables load what they would in the candidate's own graph.

    Call it in the scopes in which the candidate's `model_fn` was called.

    Raises:
        ValueError: The checkpoint lacks a variable that the settings select, or they name one that does not exist.
    """
    by_name = saveables_by_name(variables)
    full_names = {_own_name(name): name for name in by_name}
    vocabularies = settings.var_name_to_vocab_info
    renamed = settings.var_name_to_prev_var_name
    if unknown := sorted({*vocabularies, *renamed} - set(full_names)):
        raise ValueError(f"A candidate's warm start names {unknown}, and its variables are {sorted(full_names)}.")

    selected = []
    previous_names = {}
    for own_name, full_name in full_names.items():
        parts = tf.nest.flatten(by_name[full_name])
        if own_name in vocabularies or _is_selected(parts[0], settings.vars_to_warm_start):
            selected += parts
            previous_names[full_name] = renamed.get(own_name, own_name)
    if selected:
        full_vocabularies = {full_names[name]: vocabulary for name, vocabulary in vocabularies.items()}
        tf.compat.v1.train.warm_start(settings.ckpt_to_initialize_from, selected, full_vocabularies, previous_names)


def _own_name(name: str) -> str:
    """Return a name without the search's scopes, which a canned DNN has twice in its names."""
    for scope in (tf.get_current_name_scope(), tf.compat.v1.get_variable_scope().name):
        name = name.replace(f"{scope}/", "")
    return name


def _is_selected(variable: tf.Variable, selection: str | Sequence[str | tf.Variable] | None) -> bool:
    """Return whether `vars_to_warm_start` takes the variable. Only a list reaches those that are not trainable."""
    name = _own_name(variable.name)
    if isinstance(selection, str):
        return variable.trainable and re.match(selection, name) is not None
    return any(re.match(entry, name) if isinstance(entry, str) else entry.name == name for entry in selection or ())
