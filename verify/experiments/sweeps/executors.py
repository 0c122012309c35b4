"""Spread jobs over the local cores or a Dask cluster, and yield each result as it arrives."""

from collections.abc import Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import cache, partial

from verify.core.processes import Pool
from verify.core.verdict import Json
from verify.errors import InputError
from verify.experiments.sweeps.jobs import Job
from verify.experiments.sweeps.supervisor import Limits, Orders, Worker, run_in

Results = Generator[tuple[Job, Json], None, None]


def run_locally(jobs: list[Job], limits: Limits, orders: Orders, workers: int) -> Results:
    pool, threads = Pool(Worker), ThreadPoolExecutor(workers)
    try:
        futures = {threads.submit(run_in, pool, job, limits, orders): job for job in jobs}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()


def run_on_cluster(jobs: list[Job], limits: Limits, orders: Orders, scheduler: str) -> Results:
    """Dask gives a dead worker's jobs to another. A job that keeps killing workers is recorded as crashed."""
    try:
        import distributed
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise InputError("--scheduler needs Dask: install nesy-verify with its `dask` extra") from None
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"can't reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            run = partial(_run_on_dask_worker, limits=limits, orders=orders)
            futures = dict(zip(client.map(run, jobs, pure=False), jobs))
            for future in distributed.as_completed(futures, loop=client.loop):
                job = futures.pop(future)
                try:
                    yield job, future.result()
                except distributed.KilledWorker as death:
                    yield (
                        job,
                        {"verdict": "unknown", "seconds": 0, "outcome": "crashed", "reason": str(death)},
                    )
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(
                f"lost the Dask scheduler at {scheduler}; finished jobs are recorded, so run the sweep again "
                "to resume"
            ) from None


_pool_of_this_process = cache(partial(Pool, Worker))


def _run_on_dask_worker(job: Job, limits: Limits, orders: Orders) -> Json:
    return run_in(_pool_of_this_process(), job, limits, orders)
