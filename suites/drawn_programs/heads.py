"""Programs of one head, in all three modes of one graph."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from .drawing import build
from .observed import by_text, served_by, started_session, summaries_now
from .tasks import SINGLE_TASKS, Task, multi_task, single_task

v1 = tf.compat.v1


@dataclass
class HeadProgram:
    task: Task
    logits: np.ndarray
    penalties: list
    has_static_shape: bool

    @classmethod
    def drawn(cls, draw, number):
        batch = draw.one_of((4,), (4,), (2, 2))
        kind = [*SINGLE_TASKS, multi_task][number % 6]
        task = multi_task(draw, batch) if kind is multi_task else single_task(draw, batch, kind)
        return cls(task, draw.floats((*batch, task.width)), draw.one_of([], [0.25], [0.25, 0.5]), draw.chance())

    def __str__(self):
        return f"{self.task.head} on logits of shape {self.logits.shape}, with the penalties {self.penalties}"

    def run(self, estimator):
        with tf.Graph().as_default():
            scale = v1.get_variable("scale", initializer=1.0)
            train, evaluate, predict = (self._spec(estimator, mode, scale) for mode in ("train", "eval", "infer"))
            metrics = evaluate.eval_metric_ops
            with started_session() as session:
                seen = {"losses": session.run([train.loss, evaluate.loss]), "summaries": summaries_now(session)}
                seen["predictions"] = by_text(session.run(predict.predictions))
                seen["signatures"] = served_by(session, predict.export_outputs)
                for _ in range(2):  # The step changes the logits, so the metrics see two different batches.
                    session.run([update for _, update in metrics.values()])
                    session.run(train.train_op)
                seen["metrics"] = session.run({name: value for name, (value, _) in metrics.items()})
                return seen | {"trained": session.run(scale)}

    def _spec(self, estimator, mode, scale):
        logits = scale * self.logits
        if not self.has_static_shape:
            logits = v1.placeholder_with_default(logits, [None, *self.logits.shape[1:]])
        return build(self.task.head, estimator=estimator).create_estimator_spec(
            features={name: tf.constant(value) for name, value in self.task.features.items()},
            mode=mode,
            logits=logits,
            labels=None if mode == "infer" else self.task.label_tensors(),
            train_op_fn=lambda loss: scale.assign_sub(0.4 * tf.tanh(0.1 * tf.gradients(loss, scale)[0])),
            regularization_losses=[penalty * scale for penalty in self.penalties] or None,
        )
