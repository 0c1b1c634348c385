"""Learning to rank by a softmax over each query's candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recgrid.blend.candidates import Candidates
from recgrid.contract.arrays import Array

RIDGE, MOST_STEPS = 1.0, 40


@dataclass(frozen=True)
class Examples:
    """Queries with their candidates, and what each candidate is worth: 0 unless it is a hit."""

    candidates: Candidates
    features: Array
    worths: Array

    def of(self, chosen: Array) -> "Examples":
        """Of the queries that a mask chooses."""
        kept = self.candidates.spread(chosen)
        return Examples(self.candidates.of(chosen), self.features[kept], self.worths[kept])

    @cached_property
    def stakes(self) -> Array:
        """For each candidate, the worth of all the hits of its query."""
        return self.candidates.spread(self.candidates.reduced(np.add, self.worths))

    def losses(self, scores: Array) -> Array:
        """Each query's cross-entropy."""
        return self.candidates.reduced(np.add, -self.worths * log_chances(self.candidates, scores))

    def slopes(self, chances: Array) -> Array:
        """Of the summed losses, in each score."""
        slopes: Array = self.stakes * chances - self.worths
        return slopes


def log_chances(candidates: Candidates, scores: Array) -> Array:
    lowered = scores - candidates.spread(candidates.reduced(np.maximum, scores))
    logs: Array = lowered - np.log(candidates.spread(candidates.reduced(np.add, np.exp(lowered))))
    return logs


def linear_weights(examples: Examples) -> Array:
    """The weights of the features whose sum gives the least loss, under a light ridge."""
    from scipy.optimize import minimize

    candidates, count = examples.candidates, len(examples.candidates)
    if not len(examples.worths):
        return np.zeros(examples.features.shape[1], np.float32)
    centred = examples.features - examples.features.mean(axis=0)
    spreads = np.sqrt(np.einsum("cf,cf->f", centred, centred, dtype=np.float64) / len(centred))
    spreads[spreads < 1e-12] = np.inf
    centred /= spreads.astype(np.float32)
    # Members agree, so their features are correlated. The search is quick only in a basis in which they are not.
    variances, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(centred))
    basis = directions / np.sqrt(np.maximum(variances, 0) + RIDGE / count)

    def loss_and_slopes(place: Array) -> tuple[float, Array]:
        weights = basis @ place
        logs = log_chances(candidates, centred @ weights.astype(np.float32))
        loss = RIDGE * weights @ weights / 2 - (examples.worths * logs).sum(dtype=np.float64)
        slopes = examples.slopes(np.exp(logs)) @ centred + RIDGE * weights
        return loss / count, slopes @ basis / count

    limits = {"maxiter": MOST_STEPS, "ftol": 1e-6}
    found = minimize(loss_and_slopes, np.zeros(len(basis)), jac=True, method="L-BFGS-B", options=limits)
    return np.asarray(basis @ found.x / spreads, np.float32)
