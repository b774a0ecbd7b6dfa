"""Links: how a mechanism's linear predictor becomes an outcome's mean."""

from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy.special import expit, logit

from cfaas_compute.arrays import Floats
from cfaas_compute.device import with_slope_of

LIMIT = 30.0
"""Past this a chance is within 1e-13 of 0 or 1, and a growth is beyond any meaning."""


@dataclass(frozen=True)
class Link:
    """`mean = origin + scale * curve(η)`. η is of order 1 whatever the outcome's unit."""

    curve: Literal["identity", "log", "softplus", "logit"]
    origin: float = 0.0
    scale: float = 1.0
    softness: float = 1.0
    """How wide the softplus bend is, in units of η."""

    def mean(self, predictor: Floats, xp: Any = np) -> Floats:
        if self.curve == "log":
            predictor = xp.exp(xp.minimum(predictor, LIMIT))
        elif self.curve == "softplus":
            bend = xp.log1p(xp.exp(-xp.minimum(xp.abs(predictor) / self.softness, LIMIT)))
            predictor = xp.maximum(predictor, 0) + self.softness * bend
        elif self.curve == "logit":
            logistic: Any = expit if xp is np else lax.logistic
            predictor = logistic(xp.clip(predictor, -LIMIT, LIMIT))
        return self.origin + self.scale * predictor

    def slope(self, predictor: Floats) -> Floats:
        if self.curve == "identity":
            return np.full_like(predictor, self.scale)
        if self.curve == "softplus":
            return np.asarray(self.scale * expit(np.maximum(predictor / self.softness, -LIMIT)))
        share = (self.mean(predictor) - self.origin) / self.scale
        return self.scale * (share if self.curve == "log" else share * (1 - share))

    def slope_in_draws(self, predictor: Floats, deviations: Floats) -> Floats:
        """What turns η's `deviations` [draw, rows] into the mean's."""
        if self.curve != "logit":
            return self.slope(predictor)
        return np.asarray(self.scale * logistic_secant(predictor, deviations, np))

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


def logistic_secant(predictor: Any, deviations: Any, xp: Any) -> Any:
    """(σ(η + h) - σ(η - h)) / 2h, with h two standard errors of η, or σ'(η) if that is steeper.

    A chance near 0 or 1 has no slope, however doubtful its log odds are (Hauck and Donner, 1977).
    """
    logistic: Any = expit if xp is np else lax.logistic
    low, reach = -xp.abs(predictor), 2 * xp.sqrt((deviations * deviations).sum(axis=0) + 1e-4)
    secant = (logistic(low + reach) - logistic(low - reach)) / (2 * reach)
    return xp.maximum(secant, logistic(low) * logistic(-low))


def change_in_mean(
    curve: str, link: tuple[Array, Array, Array], predictor: Array, mean: Array, shift: Array
) -> Array:
    """mean(η + shift) - mean(η), for a link's (origin, scale, softness). It is exactly 0 at 0."""
    origin, scale, softness = link
    if curve == "identity":
        return scale * shift
    if curve == "softplus":
        after, before = (jnp.logaddexp(at / softness, 0) for at in (predictor + shift, predictor))
        move = scale * softness * (after - before)
        return with_slope_of(jnp.where(shift == 0, 0, move), move)
    growth, share = jnp.expm1(jnp.minimum(shift, LIMIT)), (mean - origin) / scale
    if curve == "log":
        return (mean - origin) * growth
    return scale * share * (1 - share) * growth / (1 + share * growth)
