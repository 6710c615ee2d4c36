"""`adanet.distributed`, all of which is refused."""

from harness.reference._unsupported import unsupported

__all__ = ["PlacementStrategy", "ReplicationStrategy", "RoundRobinStrategy"]

PlacementStrategy, ReplicationStrategy, RoundRobinStrategy = (
    unsupported(f"adanet.distributed.{name}", "Leave it out, and search on one machine.") for name in __all__
)
