"""What a variant changes in its runtime: the `+keras==3.13.2+python==3.12+OMP_NUM_THREADS=1` of its name."""

import re
from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.utils import canonicalize_name

from harness.results.errors import BadInputError
from harness.results.secrets import shown_value

_START_OF_A_CHANGE = re.compile(r"\+(?=[A-Za-z_][\w.-]*=)")  # Any other plus is part of a value, as in `==1.0+cpu`.
_PIN = re.compile(r"([A-Za-z][\w.-]*)==(\S+)")
_VARIABLE = re.compile(r"([A-Z_][A-Z0-9_]*)=([^=].*)")
_PYTHON_VERSION = re.compile(r"3\.[1-9]\d(\.\d+)?")
_SET_BY_THE_HARNESS = ("PYTHONPATH", "TMPDIR")


@dataclass(frozen=True)
class Variation:
    """The changes of a variant, in one order however they were written. A plain runtime has none.

    Attributes:
        pins: The name and version of each package, with `python` among them.
        variables: The name and value of each environment variable.
    """

    pins: tuple[tuple[str, str], ...] = ()
    variables: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Variation":
        """Return the variation of the text after a runtime's first plus, or raise BadInputError."""
        pins: dict[str, str] = {}
        variables: dict[str, str] = {}
        for change in _START_OF_A_CHANGE.split(text):
            if pin := _PIN.fullmatch(change):
                _add(pins, canonicalize_name(pin[1]), pin[2])
            elif variable := _VARIABLE.fullmatch(change):
                _add(variables, variable[1], variable[2])
            else:
                raise BadInputError(
                    f"+{change} is not a change of a runtime. Write a package as +keras==3.13.2, the Python as "
                    "+python==3.12, or a variable, in capitals, as +TF_ENABLE_ONEDNN_OPTS=0."
                )
        for name, version in pins.items():
            _check_version(name, version)
        for name in variables.keys() & _SET_BY_THE_HARNESS:
            raise BadInputError(f"A variant cannot set {name}. Set it in the shell that runs the command.")
        return cls(tuple(sorted(pins.items())), tuple(sorted(variables.items())))

    def __bool__(self) -> bool:
        return bool(self.pins or self.variables)

    @property
    def python(self) -> str:
        """The version of Python that it asks for, if any."""
        return dict(self.pins).get("python", "")

    @property
    def packages(self) -> dict[str, str]:
        """The version of each package that it asks for."""
        return {name: version for name, version in self.pins if name != "python"}

    def suffix(self, shows_secrets: bool = False) -> str:
        """Return what it adds to the name of its runtime. Only with `shows_secrets` does `parse` always undo that."""
        changes = [f"+{name}=={version}" for name, version in self.pins]
        for name, value in self.variables:
            changes.append(f"+{name}={value if shows_secrets else shown_value(name, value)}")
        return "".join(changes)


def _add(changes: dict[str, str], name: str, value: str) -> None:
    if name in changes:
        raise BadInputError(f"A variant sets {name} twice. For two variants, put a comma between two runtimes.")
    changes[name] = value


def _check_version(name: str, version: str) -> None:
    if name == "python" and not _PYTHON_VERSION.fullmatch(version):
        raise BadInputError(
            f"+python=={version} is no Python that a runtime can have. Give 3.10 or later, such as 3.12."
        )
    try:
        Specifier(f"== {version}")
    except InvalidSpecifier:
        raise BadInputError(f"+{name}=={version} names no version. Give one, such as {name}==1.2.3.") from None
