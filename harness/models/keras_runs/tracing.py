"""Having the Keras that wrote a file trace its model."""

import dataclasses
from collections.abc import Sequence

from harness.findings import FindingKind
from harness.models.judgement import Judgement
from harness.models.keras_files.model import KerasFile
from harness.models.keras_files.stored_code import stored_code
from harness.models.keras_runs.trace import Trace
from harness.models.keras_runs.workers import with_workers
from harness.models.keras_runs.writer import writer_of
from harness.models.loaders import LoaderError
from harness.models.read import AnyModel
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.read import read_model
from harness.models.scratch import scratch_folder
from harness.models.worker.client import ModelError, ModelWorker
from harness.models.worker.keras_messages import KerasTraced, LoadKeras, TraceKeras
from harness.results.faults import Fault
from harness.results.status import Status

WRITER_FAILS = FindingKind(
    "writer_fails",
    "Keras {major} cannot load or call it, so there are no answers to compare with: {error}",
    "If it has layers or functions of your own, give the module that defines them with --import.",
)
NO_INPUT_SHAPE = FindingKind(
    "no_input_shape",
    "The file does not say what shapes the model takes.",
    "Call the model on a `keras.Input`, and save that, or export it as a SavedModel.",
)
NOT_COMPILED = FindingKind(
    "not_compiled",
    "It was loaded with `compile=False`, since Keras {major} cannot restore what it was compiled with: {error}",
    "Give the module that defines its loss and metrics with --import.",
    is_warning=True,
)


def refuse_unless_runnable(file: KerasFile, settings: RunSettings) -> None:
    """Raise LoaderError for a file that must not be loaded, or that no request can be made for."""
    if not settings.allow_code and (findings := list(stored_code(file))):
        raise LoaderError(Status.REFUSED, *findings)
    if not file.inputs:
        raise LoaderError(Status.NO_INPUTS, NO_INPUT_SHAPE.at())


def trace_file(file: KerasFile, settings: RunSettings, writer: ModelWorker) -> Trace:
    """Return a file's trace, and leave its model in the writer's hand. Raise LoaderError if there can be none."""
    refuse_unless_runnable(file, settings)
    folder = scratch_folder() / "trace"
    load = LoadKeras.of(file, settings.allow_code)
    try:
        compile_error = writer.demand(TraceKeras(load, str(folder)), KerasTraced).compile_error
    except ModelError as error:
        raise LoaderError(Status.BAD_INPUT, WRITER_FAILS.at(major=file.major, error=str(error))) from None
    warnings = [NOT_COMPILED.at(major=file.major, error=compile_error)] if compile_error else []
    graph = read_model(str(folder))
    load = dataclasses.replace(load, compiles=not compile_error)
    return Trace(file.path_as_given, graph.folder, graph.proto, graph.graph, file, load, warnings)


def as_saved_models(models: Sequence[AnyModel], settings: RunSettings) -> list[SavedModel]:
    """Return the models, with its trace in the place of each Keras file. Raise LoaderError if one has none."""
    files = [model for model in models if isinstance(model, KerasFile)]
    for file in files:
        refuse_unless_runnable(file, settings)

    def trace_each(*writers: ModelWorker) -> dict[KerasFile, Trace]:
        return {file: trace_file(file, settings, writer) for file, writer in zip(files, writers, strict=True)}

    traces = with_workers([writer_of(file, settings) for file in files], trace_each, settings)[0] if files else {}
    if isinstance(traces, Fault):
        raise LoaderError(traces.status, *Judgement.of_fault(traces).findings)
    return [traces[model] if isinstance(model, KerasFile) else model for model in models]
