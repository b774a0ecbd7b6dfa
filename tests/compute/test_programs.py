import jax
import numpy as np
from jax.extend.backend import get_backend

from cfaas_compute import device


def test_compiled_programs_are_forgotten_only_once_there_are_many(monkeypatch):
    cleared = []
    monkeypatch.setattr(jax, "clear_caches", lambda: cleared.append(True))
    device.filled(np.float64(1), shape=(3,))
    for room in (0, -1):
        monkeypatch.setattr(device, "MOST_PROGRAMS", len(get_backend().live_executables()) + room)
        device.limit_programs()
        assert len(cleared) == -room
