"""Settings of convolutions, pools and the like that an op's definition allows, and its CPU kernel may refuse."""

from collections.abc import Iterator, Mapping
from enum import Enum

from harness.portability.attributes import PlainValue, items_of

CHANNELS_FIRST_FORMATS = ("NCHW", "NCDHW", "CHANNELS_FIRST")
WITHOUT_ONEDNN = {"TF_ENABLE_ONEDNN_OPTS": "0"}
"""The environment of a server whose processor leaves oneDNN off."""
WITH_ONEDNN = {"TF_ENABLE_ONEDNN_OPTS": "1"}


class Setting(str, Enum):
    """A setting that a snapshot tries on each op. Its value ends the sentence "The op has ..."."""

    CHANNELS_FIRST = "the channels-first layout"
    DILATED = "dilations"
    ACROSS_BATCH = "a window or a stride across the batch"
    UNEVEN_STRIDES = "unequal strides"


def settings_of(attributes: Mapping[str, PlainValue]) -> Iterator[Setting]:
    """Yield the settings that a node with these attributes has."""
    strides, window, dilations = (items_of(attributes.get(name, [])) for name in ("strides", "ksize", "dilations"))
    spatial_strides = strides[1:-1]
    if attributes.get("data_format") in CHANNELS_FIRST_FORMATS:
        spatial_strides = strides[2:]
        yield Setting.CHANNELS_FIRST
    if set(dilations) - {1}:
        yield Setting.DILATED
    if {*strides[:1], *window[:1]} - {1}:
        yield Setting.ACROSS_BATCH
    if len(set(spatial_strides)) > 1:
        yield Setting.UNEVEN_STRIDES


def trial_name(op: str, setting: Setting, dtype: str) -> str:
    """Return the name under which a snapshot lists one trial."""
    return f"{op} {setting.name.lower()} {dtype}"
