"""Objects that stay on a cluster's workers, beside their rows, and answer calls with sums.

A *shard* is the partitions that one worker holds. Dask can make it again if the worker is lost,
but not what later calls changed in it. So the client keeps a log of the calls, and a shard that
is behind says so and is sent those that it lacks. They are deterministic, so nothing changes.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from widemargin.cluster.sums import add
from widemargin.compute.blas import serial_blas
from widemargin.compute.threads import Workers

# More answers than this are first added up on the workers, so that the client gets few.
_FAN_IN = 12
# A partition moves if its new worker then needs at most this share of the old one's time.
_WORTH_MOVING = 0.9


class _Call(NamedTuple):
    """A method of the data set if it is a log's first, and otherwise of what that opened."""

    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class _Reply:
    """A sum, or else the shards that are behind: how many calls each has had, and where it is."""

    total: Any
    behind: dict[int, tuple[int, str]]

    def __add__(self, other: "_Reply") -> "_Reply":
        behind = self.behind | other.behind
        return _Reply(None if behind else add(self.total, other.total), behind)


class _Shard:
    """Runs on a worker. `gather` makes one data set of its partitions."""

    def __init__(self, index: int, gather: Callable[..., Any], partitions: list[Any]) -> None:
        self._recipe = (index, gather, partitions)
        self._index = index
        self._rows = gather(partitions)
        self._session, self._n_done = "", 0
        self._parts: Any = None
        self._answer: Any = None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return _Shard, self._recipe  # a copy catches up from the log

    def run(self, session: str, first: int, calls: Sequence[_Call]) -> _Reply:
        """Make the calls of the log from `first` on. Dask may run a task twice."""
        from distributed import get_worker

        worker = get_worker()
        if session != self._session:
            self._session, self._n_done, self._parts = session, 0, None
        if self._n_done < first:
            return _Reply(None, {self._index: (self._n_done, worker.address)})
        # One task at a time goes to each worker, so it may use all of that worker's threads.
        workers = Workers(worker.state.nthreads, math.inf)
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            for method, arguments in calls[self._n_done - first :]:
                if self._n_done:
                    self._answer = getattr(self._parts, method)(*arguments)
                else:
                    self._answer = self._parts = getattr(self._rows, method)(*arguments, workers)
                self._n_done += 1
        return _Reply(self._answer, {})


def _add_all(replies: list[_Reply]) -> _Reply:
    return reduce(add, replies)


def _balanced(
    groups: dict[str, list[int]], lengths: Sequence[int], threads: dict[str, int]
) -> dict[str, list[int]]:
    """Move partitions from the busiest worker to the idlest, since each round waits for all."""
    groups = {worker: list(groups.get(worker, ())) for worker in {**groups, **threads}}
    loads = {worker: sum(lengths[at] for at in group) for worker, group in groups.items()}

    def time_of(worker: str, extra: int = 0) -> float:
        return (loads[worker] + extra) / threads.get(worker, 1)

    while threads:
        busiest, idlest = max(loads, key=time_of), min(threads, key=time_of)
        moved = min(groups[busiest], key=lengths.__getitem__)
        if time_of(idlest, lengths[moved]) > _WORTH_MOVING * time_of(busiest):
            break
        groups[busiest].remove(moved)
        groups[idlest].append(moved)
        loads[busiest] -= lengths[moved]
        loads[idlest] += lengths[moved]
    return {worker: sorted(group) for worker, group in groups.items() if group}


class Shards:
    """A data set whose partitions are futures. gather(partitions) makes each worker's own."""

    def __init__(
        self,
        client: Any,
        partitions: Sequence[Any],
        gather: Callable[[list[int]], Callable[..., Any]],
        lengths: Sequence[int],
        n_features: int,
    ) -> None:
        """`gather` is given the positions of a worker's partitions, and returns that function."""
        self.client, self.n_rows, self.n_features = client, sum(lengths), n_features
        self.n_rounds = 0
        holders = client.who_has(partitions)
        groups: dict[str, list[int]] = defaultdict(list)
        for position, future in enumerate(partitions):
            groups[min(holders.get(future.key) or [""])].append(position)
        groups = _balanced(groups, lengths, client.nthreads())
        self._homes = list(groups)
        self._shards = [
            self._submit(_Shard, index, gather(group), [partitions[at] for at in group], home=index)
            for index, group in enumerate(groups.values())
        ]

    def _submit(self, function: Callable[..., Any], *arguments: Any, home: int) -> Any:
        key = f"widemargin-{uuid.uuid4().hex}"
        place = {"workers": [self._homes[home]], "allow_other_workers": True}
        return self.client.submit(
            function, *arguments, key=key, **(place if self._homes[home] else {})
        )

    def total(self, function: Callable[..., Any], workers: Workers) -> Any:
        return self.catch_up(uuid.uuid4().hex, [_Call("total", (function,))], 0)

    def open(self, make: Callable[..., Any], workers: Workers) -> "_Session":
        return _Session(self, _Call("open", (make,)))

    def catch_up(self, session: str, log: list[_Call], n_sent: int) -> Any:
        """Bring every shard to the end of the log, and return the sum of their last answers."""
        firsts = [n_sent] * len(self._shards)
        while True:
            futures = [
                self._submit(_Errand(session, first, log[first:]), shard, home=index)
                for index, (shard, first) in enumerate(zip(self._shards, firsts, strict=True))
            ]
            while len(futures) > _FAN_IN:
                groups = [futures[at : at + _FAN_IN] for at in range(0, len(futures), _FAN_IN)]
                futures = self.client.map(_add_all, groups, pure=False)
            reply = _add_all(self.client.gather(futures))
            self.n_rounds += 1
            if not reply.behind:
                return reply.total
            for index, (n_done, address) in reply.behind.items():
                firsts[index], self._homes[index] = n_done, address


@dataclass(frozen=True)
class _Errand:
    """A task that Dask does not search for keys and collections, as it would its arguments."""

    session: str
    first: int
    calls: list[_Call]

    def __call__(self, shard: _Shard) -> _Reply:
        return shard.run(self.session, self.first, self.calls)


class _Session:
    """Calls on the objects that were opened. One round trip carries all those since the last."""

    is_remote = True

    def __init__(self, shards: Shards, opening: _Call) -> None:
        self._shards, self._name, self._log, self._n_sent = shards, uuid.uuid4().hex, [opening], 0

    def tell(self, method: str, *arguments: Any) -> None:
        self._log.append(_Call("tell", (method, *arguments)))

    def total(self, method: str, *arguments: Any) -> Any:
        return self.totals((method, *arguments))[0]

    def totals(self, *calls: tuple[Any, ...]) -> Any:
        self._log.append(_Call("totals", calls))
        n_sent, self._n_sent = self._n_sent, len(self._log)
        return self._shards.catch_up(self._name, self._log, n_sent)
