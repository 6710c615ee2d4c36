"""A program whose functions are given their batch size."""

import copy
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.compat.types import Nest, Tensors
from harness.reference._arguments import parameter_names
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import InputFn, Params
from harness.reference.estimator.tpu._config import InputPipelineConfig, tpu_config_of


@dataclass(frozen=True)
class BatchSizeProgram(Program):
    """Sets `params["batch_size"]` for the `input_fn`, and for the `model_fn` that reads it. An export has neither.

    Attributes:
        batch_sizes: The size for each mode, or None to set none.
        modes_with_input: The modes for which an `input_fn` has been called.
    """

    batch_sizes: Mapping[str, int | None] = field(default_factory=dict)
    modes_with_input: set[str] = field(default_factory=set)

    def run_input_fn(self, input_fn: InputFn, mode: str, **offered: object) -> Nest:
        if "params" not in parameter_names(input_fn):
            raise ValueError("The input_fn has no `params` parameter, where a TPUEstimator puts batch_size. Add it.")
        is_sliced = tpu_config_of(self.config).eval_training_input_configuration == InputPipelineConfig.SLICED
        if is_sliced and mode != ModeKeys.TRAIN:
            raise ValueError("Only a TPU reads SLICED input. Leave eval_training_input_configuration at its default.")
        self.modes_with_input.add(mode)
        return Program.run_input_fn(self._sized_for(mode), input_fn, mode, **offered)

    def call_model_fn(
        self, features: Tensors, labels: Tensors | None, mode: str, config: RunConfig | None = None
    ) -> EstimatorSpec:
        return Program.call_model_fn(self._sized_for(mode), features, labels, mode, config)

    def _sized_for(self, mode: str) -> Program:
        if mode not in self.modes_with_input or self.batch_sizes.get(mode) is None:
            return self
        params = copy.deepcopy(self.params)
        set_param(params, "batch_size", self.batch_sizes[mode])
        return dataclasses.replace(self, params=params)


def set_param(params: Params, name: str, value: object) -> None:
    """Set one entry of a dict, or of an HParams object such as tensor2tensor's."""
    if not hasattr(params, "set_hparam"):
        params[name] = value
    elif name in params:
        params.set_hparam(name, value)
    else:
        params.add_hparam(name, value)
