"""Where the engine's progress bar goes. The extension imports this once work has lasted two seconds."""

import sys


def show(text: str) -> None:
    """Writes to standard error, if that is a terminal or a cell of a notebook."""
    stream = sys.stderr
    if stream.isatty() or any(cls.__module__ == "ipykernel.iostream" for cls in type(stream).__mro__):
        stream.write(text)
        stream.flush()
