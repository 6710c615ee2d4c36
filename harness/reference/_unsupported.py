"""Stand-ins for what is left out. They can be imported, and refuse by name when used."""

from typing import Any, NoReturn


def refuse(what: str, remedy: str) -> NoReturn:
    """Raise NotImplementedError, naming what is not supported and what to do instead."""
    raise NotImplementedError(f"{what} is not supported by tf-export-harness. {remedy}")


def unsupported(name: str, remedy: str) -> Any:
    """Return a class to stand for the dotted `name`, which refuses when it is called."""

    def fail(*_: object, **__: object) -> NoReturn:
        refuse(name, remedy)

    return type(name.rpartition(".")[2], (), {"__new__": fail, "__doc__": f"Not supported. {remedy}"})
