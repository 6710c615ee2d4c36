"""The public names that have no model, each with the reason."""

_LOOKS_UP = dict.fromkeys(
    ["deserialize", "get", "serialize"], "It finds or describes others, and loading a file runs it."
)

ACTIVATIONS_LEFT_OUT = _LOOKS_UP
LAYERS_LEFT_OUT = {
    **_LOOKS_UP,
    **dict.fromkeys(
        ["add", "average", "concatenate", "dot", "maximum", "minimum", "multiply", "subtract"],
        "It has a model under the name of its class, as `Add-function`.",
    ),
    **dict.fromkeys(["FlaxLayer", "JaxLayer", "TorchModuleWrapper"], "It needs JAX or PyTorch, which no runtime has."),
    "InputSpec": "It describes a layer's inputs, and computes nothing.",
    "TFSMLayer": "It holds an export, so the sweep over exports tries it.",
}
