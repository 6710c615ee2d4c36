"""Lists, maps and optionals. They are variants, so an op that makes one is judged by what can be read from it."""

import tensorflow as tf

from ..calls import DTYPE, Table, of
from ..inputs import MATRIX, VECTOR, floats, ints, mixed

TABLE = Table()
add, add_for = TABLE.add, TABLE.add_for

ROW = mixed(4, start=15)
LIST = of("TensorListFromTensor", MATRIX, [4])
for _list in (
    LIST,
    of("EmptyTensorList", [4], -1, element_dtype=DTYPE),
    of("TensorListReserve", [4], 2, element_dtype=DTYPE),
    of("TensorListPushBack", LIST, ROW),
    of("TensorListSetItem", LIST, 1, ROW),
    of("TensorListResize", LIST, 5),
    of("TensorListScatter", MATRIX, [2, 0, 1], [4]),
    of("TensorListScatterV2", MATRIX, [3, 0, 1], [4], 5),
    of("TensorListScatterIntoExistingList", LIST, mixed(1, 4, start=15), [1]),
    of("TensorListConcatLists", LIST, LIST, element_dtype=DTYPE),
    of("TensorListPopBack", LIST, [4], element_dtype=DTYPE)[0],
):
    add_for(_list.op, of("TensorListStack", _list, [4], element_dtype=DTYPE))
PUSHED = of("TensorListPushBackBatch", of("Pack", [LIST]), mixed(1, 4))
add_for("TensorListPushBackBatch", of("TensorListStack", of("Reshape", PUSHED, ints([])), [4], element_dtype=DTYPE))
add_for("TensorListSplit", of("TensorListConcat", of("TensorListSplit", VECTOR, [-1], [2, 0, 4]), element_dtype=DTYPE))
add("TensorListStack", LIST, [-1], element_dtype=DTYPE, num_elements=3)
add("TensorListGetItem", LIST, 2, [4], element_dtype=DTYPE)
add("TensorListGather", LIST, [2, 0], [4], element_dtype=DTYPE)
add("TensorListConcat", LIST, element_dtype=DTYPE, element_shape=[4])
add("TensorListConcatV2", LIST, [4], [4, 4, 4], element_dtype=DTYPE)
add("TensorListLength", LIST)
add("TensorListElementShape", LIST, shape_type=tf.int32)

KEY = ints(3)
MAP = of("TensorMapInsert", of("EmptyTensorMap"), KEY, VECTOR)
add_for("EmptyTensorMap TensorMapInsert TensorMapLookup", of("TensorMapLookup", MAP, KEY, value_dtype=DTYPE))
add_for("TensorMapErase", of("TensorMapSize", of("TensorMapErase", MAP, KEY, value_dtype=DTYPE)))
add("TensorMapSize", MAP)
add("TensorMapHasKey", MAP, KEY)
add("TensorMapStackKeys", MAP, key_dtype=tf.int32)

PAIR = floats([1, 2])
OF_PAIR = {"output_types": [tf.float32], "output_shapes": [[2]]}
add_for("OptionalFromValue OptionalGetValue", of("OptionalGetValue", of("OptionalFromValue", [PAIR]), **OF_PAIR))
add_for("OptionalNone OptionalHasValue", of("OptionalHasValue", of("OptionalNone")))
add_for("CompressElement UncompressElement", of("UncompressElement", of("CompressElement", [PAIR]), **OF_PAIR))
