"""One case on one implementation and one Keras."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness.results.subject import Case

if TYPE_CHECKING:
    import pytest

# The plugin's parameters. Only its fixtures ask for them, so a test may have a `keras` or `implementation` of its own.
IMPLEMENTATION = "_harness_implementation"
KERAS = "_harness_keras"


@dataclass(frozen=True)
class Variant:
    """One run of a case. `case` is its id without the implementation and the Keras, either of which may be empty.

    `layers` are those of the matrix that it needs, and `about` is the name in its marker of that name. A slow one has
    the marker `full`.
    """

    id: str
    case: str
    implementation: str
    keras: str
    uses_recordings: bool
    layers: tuple[str, ...] = ()
    about: str = ""
    is_slow: bool = False

    @classmethod
    def of(cls, item: "pytest.Item", node_id: str = "") -> "Variant":
        """Return the variant that a collected test stands for. Its id is pytest's, unless `node_id` gives one."""
        node_id = node_id or item.nodeid
        parameters = {}
        if hasattr(item, "callspec"):
            parameters = item.callspec.params
        implementation = str(parameters.get(IMPLEMENTATION, ""))
        keras = str(parameters.get(KERAS, ""))

        # The plugin's parameters lead the id: `test_a[reference-keras3-wide]` is the case `test_a[wide]`.
        function, _, bracketed = node_id.partition("[")
        own_parameters = bracketed.removesuffix("]")
        for leading in (implementation, keras and f"keras{keras}"):
            if leading:
                own_parameters = own_parameters.removeprefix(leading).removeprefix("-")
        case = function
        if own_parameters:
            case = f"{function}[{own_parameters}]"
        uses_recordings = "from_upstream" in getattr(item, "fixturenames", ())
        layers = tuple(str(name) for marker in item.iter_markers("layer") for name in marker.args)
        about = next((str(name) for marker in item.iter_markers("about") for name in marker.args), "")
        is_slow = item.get_closest_marker("full") is not None
        return cls(node_id, case, implementation, keras, uses_recordings, layers, about, is_slow)

    @property
    def subject(self) -> Case:
        """What its result is about."""
        return replace(Case.from_pytest(self.id, self.case, self.implementation, self.keras), about=self.about)

    @property
    def names(self) -> set[str]:
        """What `--case` may call it: its id, its case, or its function."""
        return {self.id, self.case, self.id.partition("[")[0]}
