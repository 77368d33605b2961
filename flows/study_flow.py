"""The Prefect flow of a study or a benchmark. Import it inside `prefect_connection`."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from .execution import Execution
from .pool import Pool
from .schedule import Batch


def run_flow(kind: str, name: str, rounds: Iterable[Execution], pool: Pool) -> None:
    """Run each round's batches as tasks. A task's thread only waits for its worker process."""
    registered: dict[str, tuple[Execution, Batch]] = {}

    @task(cache_policy=NO_CACHE, persist_result=False)
    def compute(key: str) -> State[Any]:
        execution, batch = registered[key]
        failures = execution.run(batch)
        return Failed(message="; ".join(failures)) if failures else Completed()

    runner: Any = ThreadPoolTaskRunner(max_workers=pool.size + 2)

    @flow(
        name=f"scsteady {kind}", flow_run_name="{study}", task_runner=runner, persist_result=False
    )
    def study_flow(study: str) -> State[Any]:
        futures = []
        try:
            for execution in rounds:
                # Batches that began while the server was starting get their tasks first.
                for batch in chain(list(execution.handed_out), execution.ready()):
                    key = batch.steps[-1].key
                    registered[key] = (execution, batch)
                    futures.append(
                        compute.with_options(task_run_name=_literal(batch.name)).submit(key)
                    )
                for future in futures:
                    future.wait()
        finally:
            pool.stop()
        if n_failed := sum(not future.state.is_completed() for future in futures):
            return Failed(message=f"{n_failed} of {len(futures)} tasks had failures")
        return Completed()

    state = study_flow(name, return_state=True)
    if isinstance(state.data, Exception) or state.is_crashed():
        state.result()


def _literal(name: str) -> str:
    """Prefect formats run names, so braces must be doubled."""
    return name.replace("{", "{{").replace("}", "}}")
