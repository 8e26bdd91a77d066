"""A progress bar for the steps of a build."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Most builds of a kernel end sooner, and show nothing.
DELAY_SECONDS = 1.0
FORMAT = "nestegg: {desc} |{bar}| step {n_fmt} of {total_fmt}, {elapsed}"


class Progress:
    """`is_shown` is `None` to show it only on a terminal or in a notebook."""

    def __init__(self, steps: int, is_shown: bool | None) -> None:
        # Here, so that a library from the cache does not wait for the import.
        from tqdm.auto import tqdm

        self._bar = tqdm(
            total=steps,
            bar_format=FORMAT,
            delay=DELAY_SECONDS,
            miniters=0,
            leave=False,
            disable=None if is_shown is None else not is_shown,
        )

    def start(self, step: str) -> None:
        self._bar.set_description_str(step, refresh=False)
        self._bar.update()

    def _tick_until(self, ended: threading.Event) -> None:
        while not ended.wait(0.25):
            self._bar.update(0)

    @contextmanager
    def running(self) -> Iterator["Progress"]:
        """Keeps the clock going, since a step may take many seconds."""
        ended = threading.Event()
        clock = threading.Thread(target=self._tick_until, args=[ended], daemon=True)
        clock.start()
        try:
            yield self
        finally:
            ended.set()
            clock.join()
            self._bar.close()
