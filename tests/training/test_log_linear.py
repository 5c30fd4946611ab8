import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from pyro_flowsyntax.training.log_linear import Cases, LogLinear


def cases_of(features, labels, vectors=None):
    vectors = torch.zeros(len(features), 0) if vectors is None else vectors
    allowed = torch.ones(len(features), labels, dtype=torch.bool)
    return Cases(features, vectors, torch.zeros(len(features), labels, 0), allowed)


def test_labels_of_one_part_give_logistic_regression():
    vectors, labels = torch.randn(60, 4), torch.randint(3, (60,)).tolist()
    features = [["even" if n % 2 else "odd"] for n in range(60)]
    model = LogLinear.fit(cases_of(features, 3, vectors), labels, ["a", "b", "c"], variance=2)

    indicators = [[name in row for name in model.features] for row in features]
    peer = LogisticRegression(C=2, fit_intercept=False, tol=1e-8)
    peer.fit(np.hstack([indicators, vectors]), labels)
    weights = torch.cat([model.feature_weights, model.vector_weights])
    np.testing.assert_allclose(weights.T, peer.coef_, atol=0.01)


def test_parts_add_up_to_a_label_without_examples():
    parts = [["nom", "sg"], ["nom", "pl"], ["acc", "sg"], ["acc", "pl"]]
    examples = 20 * [["plain", "no -i"], ["-lar", "no -i"], ["plain", "-i"]]
    model = LogLinear.fit(cases_of(examples, 4), 20 * [0, 1, 2], parts, variance=10)
    assert model.best(cases_of([["-lar", "-i"], ["plain", "no -i", "unseen"]], 4)) == [3, 0]


def test_hints_are_weighed_and_forbidden_labels_are_never_chosen():
    labels = torch.randint(3, (40,))
    hinted = cases_of([[]] * 40, 3)._replace(hints=torch.eye(3)[labels][..., None])
    model = LogLinear.fit(hinted, labels.tolist(), ["a", "b", "c"], variance=1)
    assert model.best(hinted) == labels.tolist()
    assert 0 not in model.best(hinted._replace(allowed=torch.tensor([[False, True, True]])))
