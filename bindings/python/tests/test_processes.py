"""Threads, signals, forks and pickles."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import eyrie
import numpy as np
import pytest
from models import COUNTER, SQUARE, run_alone


def test_threads_share_a_module() -> None:
    add = eyrie.compile(COUNTER).functions["add"]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(map(int, pool.map(add, [1] * 400))) == list(range(1, 401))


def test_ctrl_c_stops_an_endless_call() -> None:
    # The timer's thread can run only if the call has released the GIL.
    program = """
        import os, signal, threading, eyrie, models
        spin = eyrie.compile(models.SPIN)
        spin(1)
        # A shell's background job starts with the signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for _ in range(2):
            try:
                threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
                spin(2**47)
            except KeyboardInterrupt:
                print("stopped")
            print(spin(3))
    """
    assert run_alone(program).split() == ["stopped", "3.0"] * 2


def test_a_handler_that_raises_nothing_lets_the_call_finish() -> None:
    program = """
        import os, signal, threading, eyrie, models
        spin, trips = eyrie.compile(models.SPIN), 1000
        seen = []
        signal.signal(signal.SIGINT, lambda *_: seen.append(1))
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        while not seen:
            trips *= 2
            assert spin(trips) == trips
    """
    run_alone(program)


def test_a_forked_child_has_threads_and_state_of_its_own() -> None:
    program = """
        import os, threading, numpy as np, eyrie, models
        square, x = eyrie.compile(models.SQUARE, threads=3), np.ones((256, 256), np.float32)
        counter = eyrie.compile(models.COUNTER, threads=1)
        add = counter.functions["add"]
        square(x), add(5)
        is_over = threading.Event()
        def keep_busy():
            while not is_over.is_set():
                square(x), add(0)
        threading.Thread(target=keep_busy).start()
        try:
            for _ in range(10):
                if (child := os.fork()) == 0:
                    is_right = (square(x) == 256).all() and add(1) == 6
                    before = len(os.listdir("/proc/self/task"))
                    del square
                    os._exit(0 if is_right and before == 3 else 1)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            is_over.set()
        assert add(0) == 5
    """
    run_alone(program)


@pytest.mark.parametrize("protocol", [4, 5])
def test_a_pickled_module_starts_afresh(protocol: int) -> None:
    counter = eyrie.compile(COUNTER)
    counter.functions["add"](5)
    assert pickle.loads(pickle.dumps(counter, protocol)).functions["add"](1) == 1
    assert copy.copy(counter).functions["add"](1) == 1


def test_functions_that_are_pickled_together_share_their_globals() -> None:
    counter = eyrie.compile(COUNTER)
    counter.functions["add"](5)
    add, module = pickle.loads(pickle.dumps((counter.functions["add"], counter)))
    assert add(2) == 2 and module.functions["get"]() == 2


def test_multiprocessing_carries_modules_and_errors() -> None:
    square = eyrie.compile(SQUARE, threads=1)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(square, [np.float32([[n]]) for n in range(3)]) == [0, 1, 4]
        with pytest.raises(eyrie.InputError):
            pool.apply(square, ["text"])
