"""Where the timed work runs, inside a worker."""

import contextlib
import importlib
import importlib.metadata
import re
from collections import Counter

from harness.bench.causes.op_profiler import OpTrace, traced
from harness.results.errors import EnvironmentFailedError

# To allocate, copy or name a tensor is no work on it.
_NOT_COMPUTING = re.compile(
    r"_?(Eager)?Const|Fill|(Zeros|Ones)Like|Identity|NoOp|VarHandleOp|(Assign|Read)VariableOp|DestroyResourceOp"
    r"|_(Device)?(Arg|Retval)|_(Host)?(Send|Recv)|SyncDevice"
)
_LEAST_SHARE_OF_OPS = 0.05  # Input, strings, tables and checkpoints stay on the host.


class Device:
    """The host, which needs no TensorFlow and has nothing to wait for."""

    def scope(self) -> contextlib.AbstractContextManager[object]:
        """Return a context in which ops are placed here."""
        return contextlib.nullcontext()

    def wait(self) -> None:
        """Wait until the work that was sent to it is done."""

    def reset_peak(self) -> None:
        """Start measuring its memory afresh."""

    def peak(self) -> int:
        """Return the most bytes that it has held since `reset_peak`, above what it held then."""
        return 0

    def watched(self) -> contextlib.AbstractContextManager[OpTrace]:
        """Return a context that gives what `check_used` needs to know of the work inside."""
        return contextlib.nullcontext(OpTrace())

    def check_used(self, answer: object, trace: OpTrace) -> None:
        """Fail unless the call that gave `answer` ran here."""

    def facts(self) -> dict[str, str]:
        """Return what a result should say of it."""
        return {}


class TensorFlowDevice(Device):
    """`GPU:0`; or `CPU:1`, a second logical CPU on which the same code can be tested."""

    def __init__(self, name: str, allows_tf32: bool) -> None:
        """TensorFloat-32 keeps ten bits of a float32 product, too few for the answers that our benchmarks assert."""
        self._tf = tf = importlib.import_module("tensorflow")
        self._name = name
        self._kind, _, index = name.partition(":")
        self._physical = tf.config.list_physical_devices(self._kind)
        if not self._physical:
            raise EnvironmentFailedError(
                f"TensorFlow sees no {self._kind}. Check the driver, and CUDA_VISIBLE_DEVICES."
            )
        if self._kind == "CPU":
            tf.config.set_logical_device_configuration(
                self._physical[0], [tf.config.LogicalDeviceConfiguration()] * (int(index) + 1)
            )
        for card in tf.config.list_physical_devices("GPU"):  # TensorFlow wants the same setting on all of them.
            tf.config.experimental.set_memory_growth(card, True)  # The other side's process shares the card.
        if not allows_tf32:
            tf.config.experimental.enable_tensor_float_32_execution(False)
        self._resting = 0

    def scope(self) -> contextlib.AbstractContextManager[object]:
        return self._tf.device(self._name)

    def wait(self) -> None:
        self._tf.test.experimental.sync_devices()

    def reset_peak(self) -> None:
        with contextlib.suppress(ValueError):  # A CPU keeps no such figures.
            self._tf.config.experimental.reset_memory_stats(self._name)
        self._resting = self._memory("current")

    def peak(self) -> int:
        return max(0, self._memory("peak") - self._resting)

    def watched(self) -> contextlib.AbstractContextManager[OpTrace]:
        return traced(on_gpu=self._kind == "GPU")

    def check_used(self, answer: object, trace: OpTrace) -> None:
        """Eager results say where they were made, and the profiler says which ops computed anything.

        It cannot tell one logical CPU from another, so there any op counts.
        """
        tensors = [value for value in self._tf.nest.flatten(answer) if hasattr(value, "backing_device")]
        if elsewhere := [each.backing_device for each in tensors if not each.backing_device.endswith(self._name)]:
            raise AssertionError(f"The timed work did not run on {self._name}, but on {elsewhere[0]}.")
        everywhere = _computing(trace.runs)
        here = _computing(trace.gpu_kernels) if self._kind == "GPU" else everywhere
        if not here or here < _LEAST_SHARE_OF_OPS * everywhere:
            raise AssertionError(
                f"The timed work did not run on {self._name}, where {here} of its {everywhere} ops computed anything. "
                "If it is meant for the host, mark it `host`."
            )

    def facts(self) -> dict[str, str]:
        card = self._tf.config.experimental.get_device_details(self._physical[0]).get("device_name", self._name)
        uses_tf32 = self._tf.config.experimental.tensor_float_32_execution_enabled()
        return {"card": card, "cuda": self._cuda_version(), "tf32": str(uses_tf32).lower()}

    def _cuda_version(self) -> str:
        """Return the version that pip installed, or else the one that TensorFlow was built for, if it says."""
        for package in importlib.metadata.distributions():
            if package.name.replace("_", "-").startswith("nvidia-cuda-runtime"):
                return package.version
        return str(self._tf.sysconfig.get_build_info().get("cuda_version", "unknown"))

    def _memory(self, figure: str) -> int:
        if self._kind != "GPU":
            return 0
        return self._tf.config.experimental.get_memory_info(self._name)[figure]


def _computing(runs_by_type: Counter[str]) -> int:
    return sum(runs for op_type, runs in runs_by_type.items() if not _NOT_COMPUTING.fullmatch(op_type))
