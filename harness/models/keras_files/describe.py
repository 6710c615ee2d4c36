"""What `inspect` shows of a Keras file."""

from collections.abc import Mapping

from harness.models.judgement import Judgement
from harness.models.keras_files.model import SIGNATURE, KerasFile
from harness.models.savedmodel.describe import Description, SignatureDescription


def describe_keras_file(file: KerasFile, outlooks: Mapping[str, Judgement]) -> Description:
    """Return what a file holds. It has no tags, and only a run tells the dtypes and shapes of its outputs."""
    inputs = {name: str(spec) for name, spec in file.inputs.items()}
    return Description(
        written_by=file.writer,
        tags=[],
        signatures={
            SIGNATURE: SignatureDescription(inputs=inputs, outputs=dict.fromkeys(file.outputs, "not declared"))
        },
        variables=len(file.weight_sizes),
        weights=sum(file.weight_sizes),
        assets=[],
        bytes=file.path.stat().st_size,
        oldest_runtime=next((runtime for runtime, outlook in outlooks.items() if not outlook.status.exit_code), None),
    )
