"""How each op is called. The dtypes come from its kernels, and the names of its inputs from its definition."""

from . import arrays, containers, elementwise, graphs, images, matrices, networks, quantized, random, sparse, strings

CALLS = {}
"""The calls of each op, by its name."""

for _module in (
    arrays,
    containers,
    elementwise,
    graphs,
    images,
    matrices,
    networks,
    quantized,
    random,
    sparse,
    strings,
):
    for _op, _calls in _module.TABLE.calls.items():
        CALLS.setdefault(_op, []).extend(_calls)
