"""Prints `oneDNN on` or `oneDNN off`, as TensorFlow would decide in this process. It is run by path.

It loads the one extension that knows, which takes a tenth of the time of `import tensorflow`.
"""

import importlib.machinery
import importlib.util
from pathlib import Path


def _is_on() -> bool:
    tensorflow = importlib.util.find_spec("tensorflow")
    assert tensorflow is not None
    folder = Path(str(tensorflow.origin)).parent / "python" / "util"
    extension = importlib.machinery.PathFinder.find_spec("_pywrap_util_port", [str(folder)])
    assert extension is not None
    assert extension.loader is not None
    module = importlib.util.module_from_spec(extension)
    extension.loader.exec_module(module)
    return module.IsMklEnabled()


if __name__ == "__main__":
    print("oneDNN on" if _is_on() else "oneDNN off")
