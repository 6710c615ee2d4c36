"""Strategies over two CPUs, which only a session has: the process itself has one."""

import tensorflow as tf

v1 = tf.compat.v1
CPUS = ["/cpu:0", "/cpu:1"]
STRATEGIES = {
    "one_device": lambda: tf.distribute.OneDeviceStrategy(CPUS[1]),
    "mirrored": lambda: tf.distribute.MirroredStrategy(CPUS),
    "central_storage": lambda: tf.distribute.experimental.CentralStorageStrategy(CPUS, CPUS[0]),
    "v1_mirrored": lambda: v1.distribute.MirroredStrategy(CPUS),
}


def settings(strategy="mirrored"):
    """Return the arguments of a RunConfig that trains and evaluates under one of STRATEGIES."""
    return {
        "train_distribute": STRATEGIES[strategy](),
        "eval_distribute": STRATEGIES[strategy](),
        "session_config": v1.ConfigProto(device_count={"CPU": 2}, allow_soft_placement=True),
    }
