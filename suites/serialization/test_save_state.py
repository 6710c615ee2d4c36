"""`save` on state other than a plain variable that was made beforehand."""

import uuid

import pytest
import tensorflow as tf

from harness.compat.upstreams import sharded_variable_class, tensorflows_registration, uninitialized_variable_class

from .modules import checkpoint_of, endpoint, holding, meta_graph_of, scaler, served, static_table, stored_values

v1 = tf.compat.v1

# Each of these gives a module, and a function that takes the keys 2 and 0 to 30 and 10.


def mutable_table():
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 10)
    table.insert(tf.constant([2], tf.int64), tf.constant([30], tf.int64))
    return holding(table=table), table.lookup


def dense_table():
    table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, 10, empty_key=-1, deleted_key=-2)
    table.insert(tf.constant([2], tf.int64), tf.constant([30], tf.int64))
    return holding(table=table), table.lookup


def dataset():
    root = holding(tens=tf.data.Dataset.range(10, 40, 10))
    return root, lambda keys: tf.gather(root.tens.batch(3).get_single_element(), keys)


def sharded_variable():
    rows = sharded_variable_class()([tf.Variable([10]), tf.Variable([20, 30])])
    return holding(rows=rows), lambda keys: tf.nn.embedding_lookup(rows, keys)


class Shelf(tf.saved_model.experimental.TrackableResource):
    """A resource that has no checkpoint, and is filled by its own initializer."""

    def _create_resource(self):
        return tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[3], shared_name="shelf")

    def _initialize(self):
        tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=[10, 20, 30])

    def take(self, keys):
        return tf.raw_ops.ResourceGather(resource=self.resource_handle, indices=keys, dtype=tf.int32)


def users_resource():
    root = holding(shelf=Shelf())
    return root, root.shelf.take


@pytest.fixture
def two_replicas():
    """Soft placement puts both on the one CPU, and each still has a copy of its own."""
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


@pytest.mark.parametrize("make", [mutable_table, dense_table, dataset, sharded_variable, users_resource])
def test_each_kind_of_state_is_served(serialization, make, folder, assert_serves):
    root, look_up = make()
    serialization.save(root, folder, endpoint(look_up, [None], tf.int64))
    assert_serves({"x": [2, 0]}, [30, 10])


def test_a_mirrored_variable_is_served(serialization, two_replicas, folder, assert_serves):
    with two_replicas.scope():
        root = scaler(3.0)
    assert len(root.factor.values) == 2
    serialization.save(root, folder)
    assert_serves({"x": [2.0]}, [6.0])


def test_each_replicas_variable_is_stored_on_request(serialization, two_replicas, folder):
    with two_replicas.scope():
        root = scaler(name="factor")
    options = tf.saved_model.SaveOptions(experimental_variable_policy="expand_distributed_variables")
    serialization.save(holding(factor=root.factor), folder, options=options)
    graph = meta_graph_of(folder)
    handles = [node.name for node in graph.graph_def.node if node.op == "VarHandleOp"]
    assert sorted(handles) == ["factor", "factor/replica_1"]
    (variable,) = [node.variable for node in graph.object_graph_def.nodes if node.HasField("variable")]
    assert [part.name for part in variable.experimental_distributed_variable_components] == sorted(handles)


def test_a_variable_that_is_summed_on_read_is_stored_as_its_sum(serialization, two_replicas, folder, assert_matches):
    with two_replicas.scope():
        seen = tf.Variable(
            0.0, synchronization=tf.VariableSynchronization.ON_READ, aggregation=tf.VariableAggregation.SUM
        )
    for copy, count in zip(seen.values, [3.0, 4.0], strict=True):
        copy.assign(count)
    serialization.save(holding(seen=seen), folder)
    assert_matches(stored_values(folder), {"seen/.ATTRIBUTES/VARIABLE_VALUE": 7.0})


def test_a_random_generator_goes_on_where_it_stopped(serialization, folder, assert_serves):
    root = holding(generator=tf.random.Generator.from_seed(1))
    root.draw = tf.function(lambda: {"y": root.generator.uniform_full_int([2])}, [])
    root.draw()
    serialization.save(root, folder)
    assert_serves({}, root.draw()["y"])


def test_a_datasets_file_travels_with_the_model(round_trip, tmp_path, assert_matches):
    source = tmp_path / "words.tfrecord"
    with tf.io.TFRecordWriter(str(source)) as writer:
        writer.write(b"ebb")
    root = holding(words=tf.data.TFRecordDataset([str(source)]))
    root.first = tf.function(lambda: root.words.get_single_element(), [])
    loaded = round_trip(root)
    source.unlink()
    assert_matches(loaded.first(), b"ebb")


class Mint(tf.Module):
    """It has a new child each time that it is asked."""

    coins = 0

    def _trackable_children(self, *arguments, **keywords):
        self.coins += 1
        return {"coin": tf.Variable(self.coins)}


def test_an_object_is_asked_for_its_children_once(round_trip):
    mint = Mint()
    assert (round_trip(holding(mint=mint)).mint.coin.numpy(), mint.coins) == (1, 1)


def test_a_variable_with_no_value_is_refused(serialization, only_the_reference, folder):
    root = holding(weight=uninitialized_variable_class()(shape=[1], dtype=tf.float32))
    with pytest.raises(ValueError, match=r"root\.weight has no value"):
        serialization.save(root, folder)


class Tally(tf.Module):
    """It has state, and no variable."""

    def _serialize_to_tensors(self):
        return {"count": tf.constant(5)}

    def _restore_from_tensors(self, restored_tensors): ...


def test_an_object_chooses_the_tensors_of_its_checkpoint(serialization, folder, assert_matches):
    serialization.save(holding(tally=Tally()), folder)
    assert_matches(stored_values(folder), {"tally/.ATTRIBUTES/count": 5})


class Cursor(tf.train.experimental.PythonState):
    def serialize(self):
        return "page 4"

    def deserialize(self, string_value): ...


def test_python_state_does_not_stand_in_the_way(serialization, folder, assert_serves):
    root = scaler()
    root.cursor = Cursor()
    serialization.save(root, folder)
    assert_serves({"x": [4.0]}, [8.0])


def test_a_checkpoint_restores_an_optimizers_slots_from_the_export(serialization, folder, assert_matches):
    def after_one_step(gradient):
        root = holding(weight=tf.Variable(1.0), optimizer=v1.train.AdagradOptimizer(0.5, initial_accumulator_value=9))
        root.optimizer.apply_gradients([(tf.constant(gradient), root.weight)])
        return root

    serialization.save(after_one_step(4.0), folder)
    blank = after_one_step(0.0)
    tf.train.Checkpoint(blank).read(checkpoint_of(folder)).expect_partial()
    accumulator = blank.optimizer.get_slot(blank.weight, "accumulator")
    assert_matches([accumulator, blank.weight], [9.0 + 4**2, 1 - 0.5 * 4 / 5])


class Late(tf.Module):
    """Its state is made when `serve` is first traced."""

    def __init__(self, make_state, use_state, dtype):
        super().__init__()
        self.state = None

        def answer(x):
            if self.state is None:
                self.state = make_state()
            return use_state(self.state, x)

        self.serve = endpoint(answer, dtype=dtype)


def test_a_variable_from_the_first_call_is_saved_as_it_is_now(serialization, folder):
    root = Late(lambda: tf.Variable(1.0), tf.multiply, tf.float32)
    root.serve([0.0])
    root.state.assign(8.0)
    serialization.save(root, folder)
    assert served(folder) == 8


def test_a_variable_is_saved_though_only_saving_makes_it(serialization, folder):
    root = Late(lambda: tf.Variable(8.0), tf.multiply, tf.float32)
    serialization.save(root, folder, root.serve)
    assert served(folder) == 8


def test_a_table_from_the_first_call_is_saved(serialization, folder, assert_serves):
    root = Late(lambda: static_table({"east": 90}), lambda table, x: table.lookup(x), tf.string)
    root.serve(["west"])
    serialization.save(root, folder)
    assert_serves({"x": ["east"]}, [90])


def test_each_table_keeps_its_own_entries(serialization, folder, assert_serves):
    numbers = tf.lookup.KeyValueTensorInitializer([1, 20], [300, 4000])
    long = static_table({"east": 20, **{str(number): number for number in range(200)}})
    root = holding(short=static_table({"east": 1}), long=long, numbers=tf.lookup.StaticHashTable(numbers, -1))
    root.serve = endpoint(lambda x: root.numbers[root.short[x]] + root.numbers[root.long[x]], dtype=tf.string)
    serialization.save(root, folder)
    assert_serves({"x": ["east"]}, [4300])


def test_a_table_is_filled_as_its_own_initializer_says(serialization, folder, assert_serves):
    class Doubling(tf.lookup.KeyValueTensorInitializer):
        def initialize(self, table):
            return tf.raw_ops.LookupTableImportV2(table_handle=table.resource_handle, keys=["east"], values=[180])

    root = holding(table=tf.lookup.StaticHashTable(Doubling(["east"], [90]), -1))
    root.serve = endpoint(root.table.lookup, dtype=tf.string)
    serialization.save(root, folder)
    assert_serves({"x": ["east"]}, [180])


@pytest.fixture
def package():
    """A name that nothing is registered under yet. TensorFlow cannot take a registration back."""
    return f"case_{uuid.uuid4().hex}"


def test_a_registered_class_is_revived_with_its_methods(round_trip, package, assert_matches):
    @tensorflows_registration().register_serializable(package)
    class Square(tf.Module):
        def area(self):
            return self.side**2

    square = Square()
    square.side = tf.Variable(5.0)
    loaded = round_trip(holding(shape=square))
    assert type(loaded.shape) is Square
    assert_matches(loaded.shape.area(), 25.0)


def test_a_registered_saver_writes_and_reads_its_objects(round_trip, package, assert_matches):
    @tensorflows_registration().register_serializable(package)
    class Badge(tf.Module):
        number = 0

    def save_badges(trackables, file_prefix):
        shard, names = file_prefix + "_badges", list(trackables)
        numbers = [badge.number for badge in trackables.values()]
        written = tf.raw_ops.SaveV2(prefix=shard, tensor_names=names, shape_and_slices=[""] * 2, tensors=numbers)
        with tf.control_dependencies([written]):
            return [tf.identity(shard)]

    def restore_badges(trackables, merged_prefix):
        numbers = tf.raw_ops.RestoreV2(
            prefix=merged_prefix, tensor_names=list(trackables), shape_and_slices=[""] * 2, dtypes=[tf.int32] * 2
        )
        if tf.executing_eagerly():
            for badge, number in zip(trackables.values(), numbers, strict=True):
                badge.number = int(number)

    tensorflows_registration().register_checkpoint_saver(
        package, "badges", lambda candidate: isinstance(candidate, Badge), save_badges, restore_badges
    )
    root = holding(first=Badge(), second=Badge())
    root.first.number, root.second.number = 11, 22
    loaded = round_trip(root)
    assert_matches([loaded.first.number, loaded.second.number], [11, 22])


def test_a_loaded_model_below_the_root_keeps_its_own_signatures(round_trip, tmp_path, assert_matches):
    tf.saved_model.save(scaler(3.0), str(tmp_path / "part"))
    loaded = round_trip(holding(part=tf.saved_model.load(str(tmp_path / "part"))))
    assert_matches(loaded.part.signatures["serving_default"](x=tf.constant([4.0])), {"y": [12.0]})


def test_a_model_from_tf_1_is_saved_again_with_its_table(serialization, folder, tmp_path, assert_serves):
    with tf.Graph().as_default(), v1.Session() as session:
        x, turn = v1.placeholder(tf.string, [1]), tf.Variable(45)
        y = static_table({"east": 90}).lookup(x) + turn
        session.run(turn.initializer)
        v1.saved_model.simple_save(session, str(tmp_path / "old"), {"x": x}, {"y": y}, v1.tables_initializer())
    old = tf.saved_model.load(str(tmp_path / "old"))
    serialization.save(old, folder, old.signatures)
    assert_serves({"x": ["east"]}, [135])


def test_in_a_graph_the_values_come_from_the_default_session(serialization, folder):
    with tf.Graph().as_default(), v1.Session() as session:
        root = scaler(1.0)
        session.run(root.factor.assign(8.0))
        serialization.save(root, folder, root.serve)
    assert served(folder) == 8


def test_in_a_graph_a_constant_an_asset_and_a_cached_variable_are_saved(serialization, folder, tmp_path, assert_serves):
    source = tmp_path / "offset.txt"
    source.write_text("100")
    with tf.Graph().as_default(), v1.Session() as session:
        root = holding(factor=tf.Variable(1.0, caching_device="/cpu:0"), file=tf.saved_model.Asset(str(source)))
        step = tf.constant(20.0)
        root.serve = endpoint(lambda x: x * root.factor + step + tf.strings.to_number(tf.io.read_file(root.file)))
        session.run(root.factor.assign(3.0))
        serialization.save(root, folder, root.serve)
    source.unlink()
    assert_serves({"x": [1.0]}, [123.0])
