"""Links: how a mechanism's score becomes an outcome's mean."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from cfaas_compute.arrays import Floats

LIMIT = 30.0


@dataclass(frozen=True)
class Link:
    """`mean = origin + scale * curve(score)`. Scores are of order 1 whatever the outcome's unit."""

    curve: Literal["identity", "log", "softplus", "logit"]
    origin: float = 0.0
    scale: float = 1.0
    softness: float = 1.0
    """How wide the softplus bend is, in score units."""

    def mean(self, score: Floats) -> Floats:
        if self.curve == "log":
            score = np.exp(np.minimum(score, LIMIT))
        elif self.curve == "softplus":
            bend = np.log1p(np.exp(-np.minimum(np.abs(score) / self.softness, LIMIT)))
            score = np.maximum(score, 0) + self.softness * bend
        elif self.curve == "logit":
            score = expit(np.clip(score, -LIMIT, LIMIT))
        return self.origin + self.scale * score

    def slope(self, score: Floats) -> Floats:
        if self.curve == "identity":
            return np.full_like(score, self.scale)
        if self.curve == "softplus":
            return np.asarray(self.scale * expit(np.maximum(score / self.softness, -LIMIT)))
        share = (self.mean(score) - self.origin) / self.scale
        return self.scale * (share if self.curve == "log" else share * (1 - share))

    def score(self, mean: Floats) -> Floats:
        """The inverse of `mean`. A value on a bound is taken as just inside it."""
        share = (mean - self.origin) / self.scale
        if self.curve == "identity":
            return share
        if self.curve == "logit":
            return np.asarray(logit(np.clip(share, 1e-6, 1 - 1e-6)))
        share = np.maximum(share, 1e-6)
        if self.curve == "log":
            return np.log(share)
        return share + self.softness * np.log(-np.expm1(-share / self.softness))
