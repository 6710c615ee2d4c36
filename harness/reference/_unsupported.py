"""Stand-ins for what is left out. They can be imported, and refuse by name when used."""

from typing import Any, NoReturn


def refuse(what: str, remedy: str) -> NoReturn:
    raise NotImplementedError(f"{what} is not supported by tf-export-harness. {remedy}")


def unsupported(name: str, remedy: str) -> Any:
    def fail(*_: Any, **__: Any) -> NoReturn:
        refuse(name, remedy)

    return type(name.rpartition(".")[2], (), {"__new__": fail, "__doc__": f"Not supported. {remedy}"})
