"""Ops that only make sense in a graph: constants, calls, branches and loops."""

import tensorflow as tf

from ..calls import Table
from ..inputs import FEW_EDGES, MATRIX, mixed

TABLE = Table()
FLOATS = MATRIX.only(tf.float32)


def traced(function):
    return tf.function(function, autograph=False)


def in_a_session(build, x):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        fed = tf.compat.v1.placeholder(x.dtype, x.shape)
        answer = session.run(build(fed), {fed: x.numpy()})
    return tf.constant(answer, x.dtype)


def constant(x):
    values = x.numpy()
    return traced(lambda: tf.constant(values, x.dtype))()


def placeholder(x):
    def build(fed):
        with tf.control_dependencies([tf.no_op(), tf.raw_ops.ControlTrigger()]):
            return tf.identity(fed)

    return in_a_session(build, x)


def nested_call(x):
    return traced(lambda x: traced(tf.square)(x) + x)(x)


def branches(x):
    return traced(lambda x: tf.cond(x[0, 0] > 0, lambda: x + 1, lambda: x * 2))(x)


def cases(x):
    choose = traced(lambda index, x: tf.switch_case(index, [lambda: x + 1, lambda: x * 2, lambda: -x]))
    return [choose(tf.constant(index), x) for index in (1, -1, 9)]


def _doubled_three_times(x):
    return tf.while_loop(lambda step, x: step < 3, lambda step, x: (step + 1, x * 2), (0, x))[1]


def loop(x):
    return traced(_doubled_three_times)(x)


def lowered_loop(x):
    """A Session turns a loop into the ops that TensorFlow 1 wrote for one."""
    return in_a_session(_doubled_three_times, x)


def counted_loop(x):
    body = traced(lambda step, x: x + tf.cast(step, x.dtype)).get_concrete_function(tf.constant(0), x)
    return traced(lambda x: tf.raw_ops.For(start=1, limit=8, delta=3, input=[x], body=body))(x)


def mapped(x):
    square = traced(tf.square).get_concrete_function(x[0])
    settings = {"captured_inputs": [], "output_types": [x.dtype], "output_shapes": [x.shape[1:]], "f": square}
    return traced(lambda x: tf.raw_ops.MapDefun(arguments=[x], **settings))(x)


def stacked_in_parallel(x):
    return traced(lambda x: tf.parallel_stack([x, x]))(x)


TABLE.program("Const", constant, FEW_EDGES)
TABLE.program("Placeholder NoOp ControlTrigger", placeholder, mixed(2))
TABLE.program("PartitionedCall", nested_call, FLOATS)
TABLE.program("StatelessIf", branches, FLOATS)
TABLE.program("StatelessCase", cases, FLOATS)
TABLE.program("StatelessWhile", loop, FLOATS)
TABLE.program("Enter Exit Merge Switch NextIteration LoopCond", lowered_loop, FLOATS)
TABLE.program("For", counted_loop, FLOATS)
TABLE.program("MapDefun", mapped, FLOATS)
TABLE.program("ParallelConcat", stacked_in_parallel, FLOATS)
