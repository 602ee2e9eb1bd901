"""Room responses by the image method, in seven octave bands."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from evaluation.benchmark.case import RATE, Case, Inputs

SIZE, MICROPHONE = [10.0, 8.0, 3.0], [6.3, 4.4, 1.2]
SOURCES = [[2.1, 3.2, 1.6], [8.4, 1.7, 0.9]]
MATERIAL = "brickwork"  # so hard that no image is faint enough for either side to leave out


def ours(order: int, n_sources: int, inputs: Inputs) -> Callable[[], Any]:
    from corrupt import impulse_response

    order = min(order, 17) if inputs.tiny else order
    return lambda: [
        impulse_response(SIZE, source, MICROPHONE, MATERIAL, RATE, order)
        for source in SOURCES[:n_sources]
    ]


def peer(order: int, n_sources: int, inputs: Inputs) -> Callable[[], Any]:
    import pyroomacoustics as pra

    pra.constants.set("num_threads", 1)
    order = min(order, 17) if inputs.tiny else order
    material = pra.Material(MATERIAL)

    def simulate() -> Any:
        room = pra.ShoeBox(SIZE, fs=RATE, materials=material, max_order=order)
        for source in SOURCES[:n_sources]:
            room.add_source(source)
        room.add_microphone(MICROPHONE)
        room.compute_rir()
        return room.rir[0]

    return simulate


def within_50_db(our_responses: Any, their_responses: Any) -> bool:
    return all(
        len(a) == len(b) and np.sum(np.subtract(a, b) ** 2) < 1e-5 * np.sum(np.square(b))
        for a, b in zip(our_responses, their_responses, strict=True)
    )


CASES = [
    Case(
        f"Room response, order {order}, {'two sources' if n_sources == 2 else 'one source'}",
        partial(ours, order, n_sources),
        partial(peer, order, n_sources),
        "pyroomacoustics",
        target,
        within_50_db,
    )
    for order, n_sources, target in [(17, 2, 3.0), (69, 1, 10.0), (124, 1, 10.0)]
]
