"""How much of a graph the requests reached."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reach:
    """What was seen by running a tapped copy of a model, or of two.

    Attributes:
        reached, reachable: The counts of regions: branches, sides of selects and clips, buckets and parts of tables.
        missed: The regions that no request reached, in words.
        unproven: Those of them in which two models differ.
        small_edits: The constants or the one op in which two models differ, if they differ in nothing else.
        idle_fields: The labels of the fields on which no answer depended.
        error: Why the tapped copy did not run to the end.
    """

    reached: int = 0
    reachable: int = 0
    missed: list[str] = field(default_factory=list)
    unproven: list[str] = field(default_factory=list)
    small_edits: list[str] = field(default_factory=list)
    idle_fields: list[str] = field(default_factory=list)
    error: str = ""
