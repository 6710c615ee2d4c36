"""A module from JAX or StableHLO that is too new or too old for a runtime, or was built for another platform."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.graph import NodeUse
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.portability.protos import attribute
from harness.portability.snapshot import Snapshot
from harness.portability.stablehlo import Module, read_module

_FIRST_VERSION_WITH_ARTIFACTS = 4  # An op of an earlier version takes its module as plain MLIR.
_OLDER_JAX = "Export it with a JAX that is no newer than the runtime."
MODULE_VERSION = FindingKind(
    "module_version",
    "Op {op} ({where}) has version {version}, and the runtime takes {oldest} to {newest}.",
    "Export it with a JAX of the runtime's own time.",
)
_TOO_NEW = "Op {op} ({where}) holds StableHLO {release}, "
UNREADABLE_MODULE = FindingKind("unreadable_module", _TOO_NEW + "whose {part} is unknown there.", _OLDER_JAX)
NEWER_MODULE = FindingKind("newer_module", _TOO_NEW + "which the runtime may not read.", "Try it with `check`.")
OTHER_PLATFORM = FindingKind(
    "other_platform",
    "Op {op} ({where}) was built for {platforms}, and not for a CPU.",
    'Give jax2tf.convert native_serialization_platforms with "cpu" among them.',
)
JAXLIB_CALL = FindingKind(
    "jaxlib_call",
    "Op {op} ({where}) calls {routine}, which is in jaxlib and not in TensorFlow.",
    "Do that linear algebra with TensorFlow's ops, outside the converted function.",
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    uses = {
        (use.function, use.node.name): use for use in inspection.graph.reachable() if use.node.op == "XlaCallModule"
    }
    for use in uses.values():
        platforms = [name.decode(errors="replace") for name in attribute(use.node, "platforms").list.s]
        is_unchecked = b"platform" in attribute(use.node, "disabled_checks").list.s
        if platforms and "CPU" not in platforms and not is_unchecked:
            yield Obstacle(Outlook.BREAKS, use.finding(OTHER_PLATFORM, platforms=" and ".join(platforms)))
        module = read_module(attribute(use.node, "module").s)
        if module and module.lapack_calls:
            yield Obstacle(Outlook.BREAKS, use.finding(JAXLIB_CALL, routine=module.lapack_calls[0]))
        for runtime in inspection.runtimes:
            yield from _wrong_version(use, module, runtime)
            if module:
                yield from _too_new(use, module, runtime)


def _wrong_version(use: NodeUse, module: Module | None, runtime: Snapshot) -> Iterator[Obstacle]:
    version = attribute(use.node, "version").i
    oldest, newest = runtime.xla.module_versions
    if module:
        oldest = max(oldest, _FIRST_VERSION_WITH_ARTIFACTS)
    if version < oldest or (newest is not None and version > newest):
        finding = use.finding(MODULE_VERSION, version=version, oldest=oldest, newest=newest or "any later one")
        yield Obstacle(Outlook.BREAKS, finding, runtime)


def _too_new(use: NodeUse, module: Module, runtime: Snapshot) -> Iterator[Obstacle]:
    """A module of a later release is still read if its file format and each of its ops are known."""
    xla = runtime.xla
    release = ".".join(map(str, module.release))
    unknown = [f"op {op}" for op in module.ops if op not in xla.stablehlo_ops]
    if xla.bytecode is not None and module.bytecode > xla.bytecode:
        unknown.insert(0, "file format")
    if unknown:
        yield Obstacle(Outlook.BREAKS, use.finding(UNREADABLE_MODULE, release=release, part=unknown[0]), runtime)
    elif xla.stablehlo_release is None or module.release > xla.stablehlo_release:
        yield Obstacle(Outlook.UNSURE, use.finding(NEWER_MODULE, release=release), runtime)
