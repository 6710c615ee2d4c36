"""Remake the recordings of the sweep over layers. From the repository's root:

    PYTHON_OF_2.15 -m suites.keras_exports.record_layers [PATTERN...]      # Keras 2's answers, names and files
    PYTHON_OF_NEWEST -m suites.keras_exports.record_layers [PATTERN...]    # The answers of what only Keras 3 has

A pattern such as 'Conv2D-*' limits it to those models, and keeps the rest. Models that are gone are dropped.
"""

import argparse
import fnmatch
import importlib.metadata
import json
import lzma
import shutil
import tempfile
from pathlib import Path

from harness.compat.keras import load_keras
from harness.conformance import recordings

from . import answers, layer_files
from .models import MODELS
from .tables.files import WRITTEN_BY_2_15


def record_answers(major, entries):
    keras = load_keras(major)
    values = {}
    if answers.recording_file(major).exists():
        stored = answers.read_recording(major)["values"]
        values = {key: value for key, value in stored.items() if key.partition(" ")[0] in MODELS}
    for entry in entries:
        values[entry.name] = recordings.encode(answers.answer_of(entry, entry.build(keras)))
        for name, part in answers.NAMED:
            if name == entry.name:
                values[f"{name} {part}"] = answers.names_of(entry.build(keras), part)
    provenance = {package: importlib.metadata.version(package) for package in ("keras", "tensorflow-cpu")}
    document = {"provenance": provenance, "values": dict(sorted(values.items()))}
    answers.recording_file(major).write_bytes(lzma.compress(json.dumps(document).encode()))


def record_files(entries, folder):
    if layer_files.ARCHIVE.exists():
        layer_files.unpack(folder)
    remade = {entry.name for entry in entries}
    for stored in list(folder.glob("*/*")):
        name, kind = stored.parent.name, stored.name
        if name in remade or name not in WRITTEN_BY_2_15.get(kind, ()):
            shutil.rmtree(stored)
    for kind, names in WRITTEN_BY_2_15.items():
        for entry in entries:
            if entry.name in names:
                layer_files.save(folder, kind, entry, entry.build(load_keras(2)))
    layer_files.pack(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    patterns = parser.parse_args().patterns
    chosen = [entry for name, entry in MODELS.items() if any(fnmatch.fnmatchcase(name, each) for each in patterns)]
    if not chosen:
        parser.error(f"No model is named {' or '.join(patterns)}. The names are like Conv2D-default.")
    version = importlib.metadata.version("keras")
    if load_keras(3):
        record_answers(3, [entry for entry in chosen if entry.added])
    elif version.startswith("2.15."):
        chosen = [entry for entry in chosen if not entry.added]
        record_answers(2, chosen)
        with tempfile.TemporaryDirectory() as folder:
            record_files(chosen, Path(folder))
    else:
        parser.error(f"The baseline is Keras 2.15, and this is {version}. Use the Python of TF 2.15.")


if __name__ == "__main__":
    main()
