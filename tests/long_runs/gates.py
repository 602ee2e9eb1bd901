"""A user's step, enhancer and feature, which count their calls and can be made to wait.

The tests copy this file into a project. All its paths are relative to the working folder.
"""

import os
import time
from collections import Counter
from pathlib import Path

from pydantic import Field

import corrupt

_calls = Counter()


def pass_gate(name):
    """While the file `hold-NAME` is there, wait after as many calls as it says."""
    with Path(f"calls-{name}").open("ab") as calls:
        calls.write(b".")
    _calls[name] += 1
    hold = Path(f"hold-{name}")
    try:
        if _calls[name] <= int(hold.read_text()):
            return
    except FileNotFoundError:
        return
    Path(f"waiting-{os.getpid()}").touch()
    while hold.exists():
        time.sleep(0.02)


class Gate(corrupt.Step):
    """A gain."""

    gain: float = Field(1.0)

    def apply(self, sound, drawn):
        pass_gate("corrupt")
        return sound.scaled(self.gain)


def halve(samples, rate):
    pass_gate("enhance")
    return samples / 2


_mfcc = corrupt.feature("mfcc:normalise=none")


def describe(samples, rate):
    pass_gate("evaluate")
    return _mfcc(samples, rate).mean(axis=0)
