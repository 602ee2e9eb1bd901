"""The built-in corpus as files."""

import shutil
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd

from corrupt.audio.writing import write
from corrupt.engine.code import code_key
from corrupt.engine.pool import Pool
from corrupt.manifests.tables import write_csv


def synthetic_corpus(folder: Path, pool: Pool) -> Path:
    """The table of the synthetic voices, which are written unless this version's are there."""
    table = folder / f"{code_key('corrupt.synthetic.corpus')}.csv"
    if not table.exists():
        from corrupt.synthetic.corpus import utterances

        shutil.rmtree(folder, ignore_errors=True)
        rows = pd.DataFrame(map(asdict, utterances())).drop(columns="seed")
        speakers = list(rows["speaker"].unique())
        list(pool.map(partial(_write_speaker, folder), speakers, "voices", "speakers"))
        write_csv(rows.assign(path=rows["id"] + ".flac", synthetic="true"), table)
    return table


def _write_speaker(folder: Path, speaker: str) -> None:
    from corrupt.synthetic.corpus import speak, utterances
    from corrupt.synthetic.noises import RATE

    for utterance in utterances():
        if utterance.speaker == speaker:
            write(folder / f"{utterance.id}.flac", speak(utterance), RATE)
