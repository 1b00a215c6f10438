"""Kill random kelma processes under load, for longer than the tests do: `python -m benchmarks.chaos`."""

import os
import random
import tempfile
from pathlib import Path

import click

from tests.support.chaos import KILL_TARGETS, ChaosRunner
from tests.support.live_system import LiveSystem
from tests.support.processes import kill_processes, list_home_processes
from tests.support.tiny_model import make_tiny_model


@click.command()
@click.option("--kills", default=5, show_default=True, help="Kills of each process type.")
@click.option("--posts", default=500, show_default=True, help="Posts to send around each kill.")
@click.option("--workers", default=2, show_default=True)
@click.option("--model", help="By default, a tiny model with random weights.")
@click.option("--seed", default=0, show_default=True)
def main(kills: int, posts: int, workers: int, model: str | None, seed: int) -> None:
    """Run in a temporary home with its own servers, and fail if a post is lost, failed or counted twice."""
    with tempfile.TemporaryDirectory(prefix="kelma-chaos-", dir="/tmp") as directory_name:
        (directory := Path(directory_name)).chmod(0o755)
        home, rng = directory / "home", random.Random(seed)
        model = model or make_tiny_model(directory / "model")
        os.environ.update(KELMA_HOME=str(home), KELMA_MODEL=model, DATABASE_URL="", REDIS_URL="")
        system = LiveSystem(directory / "output")
        try:
            chaos = ChaosRunner(system.start("kelma", "up", "--workers", str(workers)), home, rng)
            for target in rng.sample(KILL_TARGETS * kills, len(KILL_TARGETS) * kills):
                chaos.run_round(target, posts)
                print(f"Killed: {target:15} Acknowledged so far: {len(chaos.acknowledged):,}", flush=True)
            chaos.assert_consistent()
        finally:
            system.stop()
            kill_processes(list_home_processes(home))
    print(
        f"Each post was labelled once, and the counts are exact. HTTP statuses (0: none): {dict(chaos.status_counts)}"
    )


if __name__ == "__main__":
    main()
