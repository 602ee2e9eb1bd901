"""Whether a project's outputs are those of its parameters, sources and code as they are now."""

import json
import subprocess
import sys

from corrupt.core.errors import CorruptError
from corrupt.pipeline.project import Project
from corrupt.pipeline.stages import stage_names, stamp, stamp_path


def require_up_to_date(project: Project) -> None:
    """Each stage's stamp must be the planned one, which DVC must have run, to these outputs."""
    stages = stage_names(project)
    stale = [stage for stage in stages if not _is_planned(project, stage)]
    stale = stale or [stage for stage in _changed_for_dvc(project) if stage in stages]
    if stale:
        raise CorruptError(f"these stages are out of date: {', '.join(stale)}; run `dvc repro`")


def _is_planned(project: Project, stage: str) -> bool:
    path = stamp_path(project, stage)
    return path.is_file() and path.read_text() == stamp(project, stage)


def _changed_for_dvc(project: Project) -> list[str]:
    command = [sys.executable, "-P", "-m", "dvc", "status", "--json", "dvc.yaml"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    if done.returncode:
        raise CorruptError(f"`dvc status` failed: {' '.join(done.stderr.split())}")
    return list(json.loads(done.stdout))
