"""Files for the inputs of random programs."""

import random

import numpy as np
from netcdf_files import save

import programs
import tempe as tp


class Files:
    """Stands in for `programs.data`: each input is a file, in a format and with chunks of its own."""

    def __init__(self, folder):
        self.folder, self.paths = folder, {}

    def __call__(self, *arguments):
        if arguments not in self.paths:
            self.paths[arguments] = self.write(programs.data(*arguments), random.Random(repr(arguments)))
        return tp.read(self.paths[arguments])

    def write(self, x, chance):
        path = self.folder / f"{len(self.paths)}.npy"
        if x.size < 100 or x.dtype == bool or chance.random() < 0.5:
            np.save(path, x)
            return path
        chunk = [-(-extent // chance.choice([1, 1, 2, 3, 7, 16])) for extent in x.shape]
        dims = [f"d{axis}" for axis in range(x.ndim)]
        return save(path.with_suffix(".nc"), x, dims=dims, zlib=True, complevel=1, chunksizes=chunk)
