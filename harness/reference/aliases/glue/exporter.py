"""The helpers of upstream's `exporter` module, on which libraries build exporters of their own."""

from collections.abc import Mapping

from harness.compat.types import PathLike
from harness.reference.estimator import LatestExporter
from harness.reference.estimator.export.exporters import check_compare_fn as _verify_compare_fn_args
from harness.reference.estimator.export.exporters import has_lower_loss as _loss_smaller
from harness.reference.estimator.export.receivers import InputReceiverFn

__all__ = ["_SavedModelExporter", "_loss_smaller", "_verify_compare_fn_args"]


class _SavedModelExporter(LatestExporter):
    """Exports each time that it is asked to, and deletes nothing."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: InputReceiverFn,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep=None)
