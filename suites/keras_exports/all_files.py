"""Every Keras 2 model of the sweep as a file, and what plain `tf.keras` makes of such files.

`nox -s keras-files` runs this with a runtime's Python, and scores the commands about Keras files against it.
"""

import argparse
import contextlib
import fnmatch
import json
import sys
from pathlib import Path

sys.modules["tf_keras"] = None  # As where only TensorFlow is installed.

import tensorflow as tf  # noqa: E402

from harness.compare import nested  # noqa: E402

from .answers import recorded_answer  # noqa: E402
from .layer_files import stopped_if_endless  # noqa: E402
from .models import MODELS  # noqa: E402


def write(folder, pattern):
    """Save each model in both formats, as far as Keras 2 can."""
    for name, entry in MODELS.items():
        for path in (folder / f"{name}.h5", folder / f"{name}.keras"):
            if not entry.added and fnmatch.fnmatchcase(path.name, pattern):
                with contextlib.suppress(NotImplementedError, TypeError):
                    draft = path.with_stem("draft")
                    entry.build(tf.keras).save(draft)
                    draft.rename(path)
    for draft in folder.glob("draft.*"):
        draft.unlink()


def outcome_of(path):
    """Return what comes of loading a file with the defaults, and calling it on its model's own inputs."""
    entry = MODELS[path.name.removesuffix(".copy.keras").rpartition(".")[0]]
    try:
        with stopped_if_endless():
            outputs = entry.call(tf.keras.models.load_model(path))
    except Exception:
        return "breaks"
    return (
        "differs"
        if nested.mismatches(outputs, recorded_answer(entry)["outputs"], nested.Rules(**entry.rules))
        else "ok"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["write", "load"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern")
    arguments = parser.parse_args()
    if arguments.action == "write":
        write(arguments.folder, arguments.pattern)
    else:
        outcomes = {path.name: outcome_of(path) for path in sorted(arguments.folder.glob(arguments.pattern))}
        print(json.dumps(outcomes))


if __name__ == "__main__":
    main()
