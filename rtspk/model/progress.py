"""How long work reports its steps."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, steps: Iterable[T], label: str, total: int) -> Iterable[T]: ...


def silently(steps: Iterable[T], label: str, total: int) -> Iterable[T]:
    return steps
