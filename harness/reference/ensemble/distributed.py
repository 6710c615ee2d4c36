"""`adanet.distributed`: how a cluster's workers share the subnetworks."""

from harness.reference._unsupported import unsupported

__all__ = ["PlacementStrategy", "ReplicationStrategy", "RoundRobinStrategy"]


class ReplicationStrategy:
    """Every worker trains every subnetwork and every ensemble, on the parameter servers' variables. The default."""


PlacementStrategy, RoundRobinStrategy = (
    unsupported(f"adanet.distributed.{name}", "Leave it out, and every worker trains every subnetwork.")
    for name in ("PlacementStrategy", "RoundRobinStrategy")
)
