"""How independent pieces of a fit are run. A caller with many machines brings its own way."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


class ParallelMap(Protocol):
    """Like `map`, in order. `work` can be pickled, and changes nothing but what it returns."""

    def __call__(
        self, work: Callable[[Piece], Result], pieces: Sequence[Piece], /
    ) -> Iterable[Result]: ...
