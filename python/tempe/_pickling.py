"""Pickling an array or a frame computes it, which may take Dask, and Dask may be the one that pickles."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def letting_dask_work() -> Iterator[None]:
    """A client pickles a task under a reentrant lock that its event loop needs. This lets it go.

    Dask has no public way: it calls nothing of an argument's before it takes the lock, and a second client
    would not help, since a local cluster's scheduler runs on the first one's loop.
    """
    clients = getattr(getattr(sys.modules.get("distributed"), "Client", None), "_instances", ())
    released = []
    for lock in [client._refcount_lock for client in clients if hasattr(client, "_refcount_lock")]:
        with suppress(RuntimeError):  # This thread holds it no more.
            while True:
                lock.release()
                released.append(lock)
    try:
        yield
    finally:
        for lock in released:
            lock.acquire()
