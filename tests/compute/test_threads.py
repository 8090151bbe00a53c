import math
import threading

import pytest

from widemargin.compute import threads
from widemargin.compute.threads import OutOfTimeError, Workers, count_threads, split


def test_results_keep_their_order_and_threads_share_the_work():
    both_here = threading.Barrier(2, timeout=60)

    def task(item):
        if item < 2:
            both_here.wait()
        return item**2

    assert Workers(2).map(task, range(50)) == [item**2 for item in range(50)]


def test_a_failure_stops_the_other_threads_and_is_raised():
    workers, both_here = Workers(2), threading.Barrier(2, timeout=60)

    def task(item):
        both_here.wait()
        if item == 1:
            raise KeyError
        while True:
            workers.share(1, math.inf).check()

    with pytest.raises(KeyError):
        workers.map(task, range(2))
    assert workers.map(abs, [-1, -2]) == [1, 2]


def test_small_jobs_wake_few_threads():
    counts = [Workers(16).enlist(work).n_threads for work in (0, 0.9, 1, 4, 1e6)]
    assert counts == [1, 1, 2, 4, 16]


def test_threads_that_are_taken_on_reach_work_that_has_begun():
    workers = Workers(2)
    following, fixed = workers.until(1.0).until(2.0), workers.share(1, 1.0)
    workers.grow(5)
    workers.grow(3)
    assert (following.n_threads, following.deadline, fixed.n_threads) == (5, 2.0, 1)


def test_a_deadline_that_has_passed():
    with pytest.raises(OutOfTimeError):
        Workers(1, -math.inf).check()


def test_thread_counts(monkeypatch):
    monkeypatch.setattr(threads, "_count_cores", lambda second: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [count_threads(n) for n in (None, -1, -2, -99, 3)] == [8, 8, 7, 1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert [count_threads(n) for n in (None, 3)] == [2, 3]


@pytest.mark.parametrize("count", [0, 1, 64, 1000, 10_001])
def test_pieces_cover_the_range_once(count):
    pieces = split(count, 3, at_most=512, multiple=64)
    assert [index for piece in pieces for index in range(count)[piece]] == list(range(count))
    assert all(piece.start % 64 == 0 and piece.stop - piece.start <= 512 for piece in pieces)
