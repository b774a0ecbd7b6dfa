import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cfaas.engine import archive
from cfaas_compute.scm.formula import parse

ARRAYS = [
    np.arange(12.0).reshape(3, 4).T,
    np.arange(7, dtype=np.int8)[::2],
    np.array([True, False]),
    np.zeros((0, 3), np.float32),
    np.array(2.5),
    np.array(["2024-03-05"], "datetime64[D]"),
]


def test_arrays_of_any_layout_come_back_equal_and_read_only():
    found = archive.read(archive.write({"a\nb": ARRAYS}), [])["a\nb"]
    for array, original in zip(found, ARRAYS, strict=True):
        np.testing.assert_array_equal(array, original, strict=True)
        assert not array.flags.writeable


def test_another_format_is_refused():
    with pytest.raises(archive.UnknownFormat):
        archive.read(archive.write([]).replace(b'"format": 1', b'"format": 9'), [])


class Litter:
    """Collecting it runs Python code, during which threads may switch."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        sum(range(200))


def test_archives_and_formulas_are_read_in_many_threads_at_once():
    data, formula = archive.write(ARRAYS), " + ".join(["min(a, b * 2)"] * 20)

    def read(depth):
        if depth:
            return read(depth - 1)
        Litter()
        return len(archive.read(data, [])), parse(formula).names

    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(1e-6)
    gc.set_threshold(20, 1000, 1000)
    try:
        with ThreadPoolExecutor(4) as threads:
            found = set(threads.map(read, [*range(5)] * 100))
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)
    assert found == {(len(ARRAYS), frozenset("ab"))}
