"""The private members of upstream's Estimator, which libraries read, write and override."""

import inspect
from typing import Any

from harness.reference.estimator._config import RunConfig

# Steps of upstream's methods. Ours never call them, so a replacement would have no effect.
_STEPS_NEVER_CALLED = (
    "_actual_eval",
    "_actual_train_model_distributed",
    "_add_meta_graph_for_mode",
    "_call_input_fn",
    "_call_model_fn",
    "_call_model_fn_eval",
    "_call_model_fn_eval_distributed",
    "_convert_eval_steps_to_hooks",
    "_convert_train_steps_to_hooks",
    "_create_global_step",
    "_evaluate_build_graph",
    "_evaluate_run",
    "_extract_batch_length",
    "_extract_keys",
    "_get_features_and_labels_from_input_fn",
    "_get_features_from_input_fn",
    "_get_iterator_from_input_fn",
    "_maybe_warm_start",
    "_train_model",
    "_train_model_default",
    "_train_model_distributed",
    "_train_with_estimator_spec",
    "_train_with_estimator_spec_distributed",
    "_validate_features_in_predict_input",
)


class ConfigSetting:
    """An attribute of an Estimator that stands for one setting of its `_config`, so that the two never disagree.

    The last value that was written is also kept. It is read while `_config` lacks the setting: before the
    Estimator's constructor has run, or after a library has put a bare RunConfig there.
    """

    def __init__(self, setting: str) -> None:
        self._setting = setting

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: object, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        if _is_constructed(estimator):
            value = getattr(vars(estimator)["_config"], self._setting)
            if value is not None:
                return value
        return vars(estimator).get(self._name)

    def __set__(self, estimator: object, value: object) -> None:
        attributes = vars(estimator)
        if _is_constructed(estimator):
            attributes["_config"] = RunConfig.replace(attributes["_config"], **{self._setting: value})
        attributes[self._name] = value


def refuse_ignored_members(estimator: object, own_module: str) -> None:
    """Raise ValueError if the estimator has a member that would be ignored, be it from a subclass or from a patch.

    The methods of `own_module` are ours, and are there for libraries to call.
    """
    for name in _STEPS_NEVER_CALLED:
        method = inspect.getattr_static(estimator, name, None)
        is_ours = getattr(method, "__module__", None) == own_module and not hasattr(method, "__wrapped__")
        if method is not None and not is_ours:
            raise ValueError(
                f"{type(estimator).__name__} replaces {name}, which tf-export-harness would never call. "
                "Wrap the model_fn or the input_fn instead, or use a hook."
            )


def _is_constructed(estimator: object) -> bool:
    return vars(estimator).get("_is_constructed", False)
