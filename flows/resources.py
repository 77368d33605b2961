"""Where a run computes, and how it is followed. None of it changes a result."""

from dataclasses import dataclass

from ..core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Resources:
    """`time_limit` is in seconds per step. A `deployed` run is already inside its Prefect flow."""

    workers: int | None = None
    scheduler: str | None = None
    time_limit: float | None = None
    progress: bool = True
    deployed: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers must be at least 1, not {self.workers}.")
        if self.time_limit is not None and not 0 < self.time_limit <= 1e7:
            raise InputError(
                f"--time-limit must be 1 to 10,000,000 seconds, not {self.time_limit}."
            )
