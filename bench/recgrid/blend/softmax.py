"""Learning to rank by a softmax over each query's candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recgrid.blend.candidates import Candidates
from recgrid.contract.arrays import Array

RIDGE, MOST_STEPS = 1.0, 40


@dataclass(frozen=True)
class Examples:
    """Queries with their candidates, and their labels: 0 unless it is a hit."""

    candidates: Candidates
    features: Array
    labels: Array

    def of(self, chosen: Array) -> "Examples":
        """Of the queries that a mask chooses."""
        kept = self.candidates.spread(chosen)
        return Examples(self.candidates.of(chosen), self.features[kept], self.labels[kept])

    @cached_property
    def label_sums(self) -> Array:
        """For each candidate, the sum of the labels of its query."""
        return self.candidates.spread(self.candidates.reduced(np.add, self.labels))

    def losses(self, scores: Array) -> Array:
        """Each query's cross-entropy."""
        return self.candidates.reduced(np.add, -self.labels * log_softmax(self.candidates, scores))

    def gradient(self, probabilities: Array) -> Array:
        """Of the summed losses, in each score."""
        gradient: Array = self.label_sums * probabilities - self.labels
        return gradient


def log_softmax(candidates: Candidates, scores: Array) -> Array:
    lowered = scores - candidates.spread(candidates.reduced(np.maximum, scores))
    logs: Array = lowered - np.log(candidates.spread(candidates.reduced(np.add, np.exp(lowered))))
    return logs


def linear_weights(examples: Examples) -> Array:
    """The weights of the features whose sum gives the least loss, under a light ridge."""
    from scipy.optimize import minimize

    candidates, count = examples.candidates, len(examples.candidates)
    if not len(examples.labels):
        return np.zeros(examples.features.shape[1], np.float32)
    centred = examples.features - examples.features.mean(axis=0)
    spreads = np.sqrt(np.einsum("cf,cf->f", centred, centred, dtype=np.float64) / len(centred))
    spreads[spreads < 1e-12] = np.inf
    centred /= spreads.astype(np.float32)
    # Members agree, so their features are correlated. The search is quick only in a basis in which they are not.
    variances, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(centred))
    basis = directions / np.sqrt(np.maximum(variances, 0) + RIDGE / count)

    def loss_and_gradient(place: Array) -> tuple[float, Array]:
        weights = basis @ place
        logs = log_softmax(candidates, centred @ weights.astype(np.float32))
        loss = RIDGE * weights @ weights / 2 - (examples.labels * logs).sum(dtype=np.float64)
        gradient = examples.gradient(np.exp(logs)) @ centred + RIDGE * weights
        return loss / count, gradient @ basis / count

    limits = {"maxiter": MOST_STEPS, "ftol": 1e-6}
    found = minimize(loss_and_gradient, np.zeros(len(basis)), jac=True, method="L-BFGS-B", options=limits)
    return np.asarray(basis @ found.x / spreads, np.float32)
