"""Splices that follow each other in one function leave every reference right."""

import pytest

from harness.models.repair.body import Body
from harness.models.repair.splice import INT32, Output, Splice
from harness.portability.protos import message


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_node_that_one_splice_added_follows_the_next_splice(order):
    function = message("FunctionDef")(ret={"result": "second:y:0"})
    function.node_def.add(name="first", op="Neg", input=["x"])
    function.node_def.add(name="second", op="Neg", input=["first:y:0"])
    function.node_def.add(name="second/repair/Neg", op="NoOp")
    body = Body(function.node_def, function)
    for place in order:
        splice = Splice(body, function.node_def[place])
        copy = splice.add_original()
        splice.finish({"y": (splice.reference(Output(copy.name, "y")), INT32)})
    assert {node.name: list(node.input) for node in function.node_def if node.input} == {
        "first/repair/Neg": ["x"],
        "first": ["first/repair/Neg:y:0"],
        "second/repair/Neg_": ["first:output:0"],
        "second": ["second/repair/Neg_:y:0"],
    }
    assert function.ret["result"] == "second:output:0"
