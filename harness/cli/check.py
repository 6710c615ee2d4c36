"""Load and run SavedModels and Keras files on each runtime, and compare the answers. This runs the models' code.

example: tfharness check models/ranker --tf 2.15,2.22 --inputs requests.json
"""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.cli import models, options, output
from harness.compare.tolerance import Override
from harness.matrix.extras import Extra
from harness.matrix.targets import Target, select_targets
from harness.models.check_fleet import check_fleet
from harness.models.config import Config, read_config
from harness.models.explain.command import differs_against, explain_command, with_command
from harness.models.fleet import read_fleet
from harness.models.loaders import with_a_reference
from harness.models.read import AnyModel
from harness.models.runs.runner import RunSettings
from harness.results.errors import BadInputError
from harness.results.model import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_models(parser)
    options.add_targets(parser, "HARNESS_TF, or 2.12, 2.15 and the newest")
    options.add_device(parser)
    parser.add_argument("--save-inputs", type=Path, metavar="FILE", help="write the requests that worked, for --inputs")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="each model's inputs, packages and tolerances, in TOML"
    )
    parser.add_argument("--shard", type=options.shard, default=(1, 1), metavar="I/N", help="only the Ith of N shares")
    models.add_loaders(parser)
    models.add_running(parser, options.JOBS)


def execute(arguments: argparse.Namespace) -> int:
    def targets_with(packages: Sequence[Extra]) -> list[Target]:
        extras, on_gpu = [*arguments.extras, *packages], arguments.device == "gpu"
        return select_targets(arguments.tf, arguments.python, extras, needs_tools=False, on_gpu=on_gpu)

    if arguments.device == "gpu" and (converted := [loader.value for loader in arguments.loaders if loader.converts]):
        raise BadInputError(f"The {converted[0]} loader runs only on the CPU. Leave out it or --device gpu.")
    targets = targets_with([])
    output.check_destination(arguments)
    config = Config()
    if arguments.config:
        config = read_config(arguments.config)
    fleet = read_fleet(arguments.models, arguments.shard)
    if arguments.save_inputs and len(fleet.locations) > 1:
        raise BadInputError("--save-inputs holds the requests of one model. Check one at a time.")
    requests, settings = models.running(arguments, targets, fleet.all_models.values() if fleet.shard[1] == 1 else None)
    settings = dataclasses.replace(settings, loaders=with_a_reference(arguments.loaders), tries_edges=True)
    checked = check_fleet(fleet, requests, settings, config, targets_with)
    if arguments.save_inputs:
        checked.save_answered(arguments.save_inputs)
    for label, results in checked.results_by_model.items():
        if any(map(differs_against, results)) and arguments.device == "cpu":  # Only there does `explain` run.
            own = config.settings_of(fleet.locations[label])
            own_settings = dataclasses.replace(
                settings,
                targets=targets_with(own.packages) if own.packages else targets,
                imports=[*settings.imports, *own.imports],
                tolerances=_tolerances_of(fleet.all_models[label], {**own.tolerances, **settings.tolerances}),
            )
            inputs, is_keras_file = own.inputs or arguments.inputs, label in fleet.keras_files
            results[:] = [_with_explain_command(each, inputs, own_settings, is_keras_file) for each in results]
    return output.finish(checked.run, arguments, settings.scheduler)


def _tolerances_of(model: AnyModel, tolerances: Mapping[str, Override]) -> dict[str, Override]:
    return {name: tolerances[name] for name in tolerances if name in model.output_names}


def _with_explain_command(result: Result, inputs: Path | None, settings: RunSettings, is_keras_file: bool) -> Result:
    """Return a result with the command that explains it, if it differs from another runtime's.

    A Keras file differs from its writer, which `explain` finds by itself.
    """
    names = [result.runtime] if is_keras_file else [result.runtime, *differs_against(result)]
    targets = [target for target in settings.targets if target.name in names]
    if not differs_against(result) or len(targets) != (1 if is_keras_file else 2):
        return result
    return with_command(result, explain_command([result.model], inputs, dataclasses.replace(settings, targets=targets)))
