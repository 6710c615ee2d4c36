"""`pandas_input_fn`, on what it uses of pandas, which the runtimes do not have."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("only_the_reference")


class Series(list):
    index = (0, 1, 2)


class DataFrame(dict):
    index = (0, 1, 2)

    @property
    def columns(self):
        return list(self)


class Reversed(Series):
    index = (2, 1, 0)


X = DataFrame(size=Series([1, 2, 3]))


@pytest.mark.parametrize(
    ("y", "batch"),
    [
        (None, {"size": [1, 2]}),
        (Series([4, 5, 6]), ({"size": [1, 2]}, [4, 5])),
        (DataFrame(price=Series([4, 5, 6])), ({"size": [1, 2]}, {"price": [4, 5]})),
    ],
    ids=["no_labels", "series", "data_frame"],
)
def test_each_column_becomes_a_tensor(estimator, y, batch):
    dataset = estimator.inputs.pandas_input_fn(X, y, batch_size=2, shuffle=False)()
    np.testing.assert_equal(next(dataset.as_numpy_iterator()), batch)


@pytest.mark.parametrize(
    ("error", "named", "arguments"),
    [
        (ValueError, "indexes", {"y": Reversed([4, 5, 6])}),
        (ValueError, "size", {"y": Series([4, 5, 6]), "target_column": "size"}),
        (TypeError, "target_column", {"target_column": ["a", "b"]}),
    ],
    ids=["other_index", "shared_name", "two_targets"],
)
def test_labels_that_do_not_go_with_the_features_are_refused(estimator, error, named, arguments):
    with pytest.raises(error, match=named):
        estimator.inputs.pandas_input_fn(X, shuffle=False, **arguments)
