"""The garbage collector of corrupt's own processes. A caller's is left as it is."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """Imports make a great many lasting objects, which are searched for cycles in vain."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
