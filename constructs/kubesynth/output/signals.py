"""Lets a signal wait while temporary files exist."""

import contextlib
import signal
from collections.abc import Iterator

# Windows lacks the last two.
_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


@contextlib.contextmanager
def signals_held() -> Iterator[list[int]]:
    """Ctrl-C and the other signals that end a run take effect after the block, which sees them."""
    held: list[int] = []
    try:
        with contextlib.ExitStack() as handlers:
            with contextlib.suppress(ValueError):  # Only the main thread gets signals.
                for number in (getattr(signal, name) for name in _ENDING if hasattr(signal, name)):
                    if signal.getsignal(number) == signal.SIG_IGN:  # As under nohup.
                        continue
                    previous = signal.signal(number, lambda caught, _: held.append(caught))
                    handlers.callback(signal.signal, number, previous)
            yield held
    finally:
        for caught in held:
            signal.raise_signal(caught)
