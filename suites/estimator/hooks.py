"""A hook that records its calls."""

import tensorflow as tf

from . import line

v1 = tf.compat.v1


class RecordingHook(v1.train.SessionRunHook):
    def __init__(self, stop_after=None):
        self.entries, self.stop_after = [], stop_after

    def begin(self):
        self.entries.append("begin")

    def after_create_session(self, session, coord):
        self.entries.append("session")

    def before_run(self, run_context):
        return v1.train.SessionRunArgs("IteratorGetNext:0")

    def after_run(self, run_context, run_values):
        self.entries.append(run_values.results.tolist())
        if self.entries.count(line.X) == self.stop_after:
            run_context.request_stop()

    def end(self, session):
        self.entries.append("end")
