"""Spreads work over the cores."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from rtspk.model.progress import Progress

T = TypeVar("T")


def each(
    work: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    label: str,
    progress: Progress,
    long: bool = False,
) -> list[T]:
    """`work(*job)` for each job, in order. Only `long` work repays the start of processes."""
    pool = Parallel(n_jobs=-1, prefer="processes" if long else "threads", return_as="generator", max_nbytes=None)
    with threadpool_limits(1):
        results: Iterable[T] = pool(delayed(work)(*job) for job in jobs)
        return list(progress(results, label, len(jobs)))
