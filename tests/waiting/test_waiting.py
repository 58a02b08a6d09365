import asyncio
import random
import threading
import time
from functools import partial

import pytest
from served import eventually

from solvi_cli.waiting.loops import user_loop
from solvi_cli.waiting.pool import Pool
from solvi_cli.waiting.threads import Task


def test_no_work_waits_behind_work_that_blocks():
    everyone = threading.Barrier(300)
    tasks = [Task(partial(everyone.wait, 60)) for _ in range(300)]
    assert sorted(task.result() for task in tasks) == list(range(300))


def test_a_pool_keeps_to_its_limit_and_loses_no_work():
    pool, chance = Pool(max_threads=3), random.Random(1)

    def work(pause):
        time.sleep(pause)
        return threading.get_ident()

    def submit():
        return [Task(partial(work, chance.choice([0, 0, 0.0005])), pool) for _ in range(400)]

    submitters = [Task(submit) for _ in range(4)]
    threads = {task.result(60) for submitter in submitters for task in submitter.result()}
    assert len(threads) <= 3


def test_the_interruption_of_a_task_never_reaches_the_next_one():
    pool, chance = Pool(max_threads=1), random.Random(2)

    def spin(steps):
        for _ in range(steps):
            pass
        return "whole"

    for _ in range(300):
        doomed = Task(partial(spin, chance.randrange(20_000)), pool)
        time.sleep(chance.random() / 5000)
        doomed.abandon()
        assert Task(partial(spin, 2000), pool).result(60) == "whole"


def test_a_coroutine_that_never_awaits_is_interrupted_and_its_loop_lives_on():
    async def spin():
        while True:
            pass

    user_loop.run(partial(asyncio.sleep, 0))
    with pytest.raises(TimeoutError):
        user_loop.run(spin, 0.3)
    assert user_loop.run(partial(asyncio.sleep, 0, "alive"), 60) == "alive"


def test_kept_threads_outlast_their_idle_time_until_they_are_let_go(monkeypatch):
    monkeypatch.setattr("solvi_cli.waiting.pool._IDLE_SECONDS", 0.001)
    pool, before = Pool(max_threads=3), set(threading.enumerate())
    pool.keep(5)
    kept = set(threading.enumerate()) - before
    time.sleep(0.05)
    assert len(kept) == 3 and Task(threading.current_thread, pool).result(60) in kept
    pool.keep(0)
    eventually(lambda: kept.isdisjoint(threading.enumerate()))
