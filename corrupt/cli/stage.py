from typing import Annotated

import typer

from corrupt.cli.options import Jobs, Scheduler


def command(
    name: Annotated[str, typer.Argument(help="As in dvc.yaml, such as plan or corrupt@masks.")],
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Run one stage of a project. `dvc repro` calls this."""
    from corrupt.core.pool import Pool
    from corrupt.pipeline import stages

    pool = Pool(jobs, scheduler)
    print(stages.plan(pool) if name == "plan" else stages.run(name, pool))
