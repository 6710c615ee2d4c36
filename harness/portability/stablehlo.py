"""What the bytes of a StableHLO module tell about who can read it."""

import re
from dataclasses import dataclass

_HEADER = re.compile(rb"ML\xefR(.)StableHLO_v(\d+)\.(\d+)\.(\d+)\0", re.DOTALL)
# Its table of strings has the dialects, and then the ops, each of which has the version of its definition.
_OP_NAMES = re.compile(rb"vhlo\0(?:[a-z_]+\0)*((?:[a-z_0-9]+_v\d+\0)+)")
_LAPACK_CALL = re.compile(rb"\0((?:lapack|blas)_[sdcz][a-z_]+)\0")


@dataclass(frozen=True)
class Module:
    """A portable artifact, as JAX puts one in an `XlaCallModule`.

    Attributes:
        bytecode: The version of MLIR's file format.
        release: The release of StableHLO that it was written for.
        ops: The versioned ops in it, such as `tanh_v2`.
        lapack_calls: The routines of jaxlib that it calls.
    """

    bytecode: int
    release: list[int]
    ops: list[str]
    lapack_calls: list[str]


def read_module(content: bytes) -> Module | None:
    """Return what a module holds, or None if it is not a portable artifact."""
    header = _HEADER.match(content)
    if header is None:
        return None
    ops = sorted({name.decode() for names in _OP_NAMES.findall(content) for name in names.split(b"\0")[:-1]})
    lapack_calls = []
    if any(op.startswith("custom_call") for op in ops):
        lapack_calls = [name.decode() for name in _LAPACK_CALL.findall(content)]
    bytecode = ord(header[1]) >> 1  # The lowest bit says that the number has one byte.
    return Module(bytecode, [int(part) for part in header.groups()[1:]], ops, lapack_calls)
