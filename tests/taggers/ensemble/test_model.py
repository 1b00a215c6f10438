import numpy as np

from kelma.taggers.ensemble.model import Predictions


def test_one_disagreeing_member_prevents_unanimity():
    confident, uncertain = np.array([[0.99, 0.01], [0.99, 0.01]]), np.array([[0.6, 0.4], [0.4, 0.6]])
    predictions = Predictions(confident, {"a": confident, "b": confident, "c": uncertain})
    assert predictions.is_unanimous.tolist() == [True, False]
