"""Prints the public Python names with their parameters. It runs in a runtime, as it needs TensorFlow."""

import importlib
import inspect
import sys


def described(name, value):
    """The classes that are TensorFlow's own, and those that only refuse, are just named."""
    if not getattr(value, "__module__", "").startswith("harness") or (value.__doc__ or "").startswith("Not supported"):
        return name
    signature = inspect.signature(value)
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(bare)}".replace("=Ellipsis", "=")


def lines(module, prefix):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield prefix + name
            yield from lines(value, f"{prefix}{name}.")
            continue
        yield described(prefix + name, value)
        if inspect.isclass(value) and value.__module__.startswith("harness"):
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if not method.startswith("_"):
                    yield described(f"    .{method}", function)


if __name__ == "__main__":
    for package in ("", *(f".{system}" for system in sys.argv[1:]), ".estimator.v1", ".keras_conversion.v1"):
        print(*lines(importlib.import_module(f"harness.reference{package}"), f"reference{package}."), sep="\n")
