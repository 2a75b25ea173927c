import time
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from subspace_gui.core.progress import finish
from subspace_gui.core.threads import in_parallel, one_blas_thread


def blas_threads():
    """NumPy's and SciPy's. faiss brings a BLAS whose limit is each thread's own."""
    return [each["num_threads"] for each in threadpool_info() if "scipy" in each["prefix"]]


def test_overlapping_limits_last_until_both_are_over():
    before = blas_threads()
    first, second = one_blas_thread(), one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert set(blas_threads()) == {1}
    second.__exit__(None, None, None)
    assert blas_threads() == before


def test_results_come_in_order_and_cancelling_drops_the_rest():
    assert finish(in_parallel(abs, range(-50, 0), "")) == list(range(50, 0, -1))
    done = []
    task = in_parallel(lambda n: (time.sleep(0.01), done.append(n)), range(1000), "")
    next(task)
    task.close()
    assert len(done) < 500


def test_a_limit_is_lifted_by_another_thread_than_the_one_that_set_it():
    before = blas_threads()
    first, second = one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        second.__enter__()
        other.submit(first.__exit__, None, None, None).result()
        second.__exit__(None, None, None)
        assert blas_threads() == before
