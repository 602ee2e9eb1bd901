from pathlib import Path
from typing import Annotated

import typer

from corrupt.cli.options import Input, Jobs, Output


def command(
    source: Input,
    out: Output,
    enhancers: Annotated[
        list[str], typer.Argument(metavar="ENHANCER...", help="Such as wpe wiener peak_norm.")
    ],
    clean: Annotated[
        Path | None, typer.Option(help="The clean speech, for reference=clean; laid out as INPUT.")
    ] = None,
    noise: Annotated[
        Path | None, typer.Option(help="The noise, for reference=noise; laid out as INPUT.")
    ] = None,
    training: Annotated[
        Path | None, typer.Option(help="A folder or manifest of clean speech, for mask_detector.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Enhance a file, a folder or a manifest."""
    from corrupt.core.notation import join_chain
    from corrupt.datasets.batch import is_collection
    from corrupt.enhancers import on_files
    from corrupt.enhancers.series import enhancer
    from corrupt.manifests.names import RECORDS

    chosen = enhancer(join_chain(enhancers))
    reference = on_files.reference_for(chosen, clean=clean, noise=noise)
    chosen = on_files.prepared(chosen, training)
    if is_collection(source):
        n_clips = on_files.enhance_collection(chosen, source, out, reference, jobs)
        print(f"Wrote {n_clips} clips to {out}, and their records to {out / RECORDS}")
    else:
        on_files.enhance_file(chosen, source, out, reference)
    if reference:
        print(f"This is an oracle's output: it was given the {chosen.needs} reference.")
