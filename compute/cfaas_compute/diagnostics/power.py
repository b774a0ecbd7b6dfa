"""How precise a trial must be to settle a sign that is in doubt."""

from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

ASSURANCE = 0.8


@lru_cache(64)
def error_needed(sureness: float) -> float:
    """The trial's standard error, as a share of the present one.

    The effect is δ ~ N(`sureness`, 1), and the share s gives E Φ(|δ| / s - 1.96) = ASSURANCE: the
    power, averaged over what is known (O'Hagan, Stevens and Campbell, 2005).
    """
    effects = np.abs(sureness + ndtri((np.arange(200) + 0.5) / 200))
    return float(brentq(lambda share: ndtr(effects / share - 1.96).mean() - ASSURANCE, 1e-3, 10))
