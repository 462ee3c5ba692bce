"""Edges, contrast, colour and geometry."""

import numpy as np
from scipy import ndimage

from common import Array
from programs.program import program, xp


@program(1, 4e6, lambda d: (d.image(),), tolerance=1e-6)
def sobel(image: Array) -> Array:
    p = image.astype(xp.float32)
    gx = p[:-2, 2:] + 2 * p[1:-1, 2:] + p[2:, 2:] - p[:-2, :-2] - 2 * p[1:-1, :-2] - p[2:, :-2]
    gy = p[2:, :-2] + 2 * p[2:, 1:-1] + p[2:, 2:] - p[:-2, :-2] - 2 * p[:-2, 1:-1] - p[:-2, 2:]
    return xp.hypot(gx, gy)


@program(1, 8e6, lambda d: (d.image() // 2,))
def equalise(image: Array) -> Array:
    cumulative = xp.cumsum(xp.bincount(image.ravel(), minlength=256))
    table = (255 * cumulative / cumulative[-1]).astype(xp.uint8)
    return table[image]


SEPIA = np.array([[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]]) * 1024 // 1 / 1024


@program(1, 1.5e6, lambda d: (d.image(3), SEPIA))
def sepia(photo: Array, tone: Array) -> Array:
    return xp.clip(photo @ tone.T, 0, 255).astype(xp.uint8)


@program(1, 8e5, lambda d: (d.image().T / 255, 0.3))
def rotate_bilinear(image: Array, angle: float) -> Array:
    h, w = image.shape
    y, x = xp.meshgrid(xp.arange(h) - h / 2, xp.arange(w) - w / 2, indexing="ij")
    u = xp.clip(np.cos(angle) * y - np.sin(angle) * x + h / 2, 0, h - 1.001)
    v = xp.clip(np.sin(angle) * y + np.cos(angle) * x + w / 2, 0, w - 1.001)
    i, j = u.astype(xp.int64), v.astype(xp.int64)
    a, b = u - i, v - j
    top = (1 - b) * image[i, j] + b * image[i, j + 1]
    return (1 - a) * top + a * ((1 - b) * image[i + 1, j] + b * image[i + 1, j + 1])


@program(1, 3e5, lambda d: (d.image(),), no_dsl="no median", scipy=lambda x: ndimage.median_filter(x, 3))
def despeckle(image: Array) -> Array:
    h, w = image.shape
    padded = xp.pad(image, 1, mode="edge")
    shifted = xp.stack([padded[i : i + h, j : j + w] for i in range(3) for j in range(3)])
    return xp.median(shifted, axis=0).astype(xp.uint8)


@program(1, 3e6, lambda d: (d.image(3)[:, :, 1], 7))
def adaptive_threshold(green: Array, k: int) -> Array:
    total = green.astype(xp.int64).cumsum(axis=0).cumsum(axis=1)
    box = total[k:, k:] - total[:-k, k:] - total[k:, :-k] + total[:-k, :-k]
    return green[k // 2 + 1 : -(k // 2), k // 2 + 1 : -(k // 2)] > box / k**2


@program(2, 4e5, lambda d: (d.image() / 255, 0.1), no_dsl="no FFT")
def low_pass(image: Array, cutoff: float) -> Array:
    fy, fx = xp.fft.fftfreq(image.shape[0])[:, None], xp.fft.fftfreq(image.shape[1])
    return xp.fft.ifft2(xp.fft.fft2(image) * xp.exp(-(fx**2 + fy**2) / cutoff**2)).real


@program(2, 1e5, lambda d: (d.image(3), d.uniform(0, 255, 13, 3)))
def posterise(photo: Array, palette: Array) -> Array:
    distances = xp.linalg.norm(photo[:, :, None, :] - palette, axis=-1)
    return palette[distances.argmin(axis=-1)].astype(xp.uint8)


@program(2, 2e6, lambda d: (d.image(),))
def thumbnail(image: Array) -> Array:
    h, w = image.shape[0] // 3, image.shape[1] // 3
    small = image[: 3 * h, : 3 * w].reshape(h, 3, w, 3).mean(axis=(1, 3))
    return (small - small.min()) / (small.max() - small.min())


@program(3, 4e6, lambda d: (d.image(),))
def otsu(image: Array) -> Array:
    counts = xp.histogram(image, bins=256, range=(0, 256))[0] / image.size
    weight, moment = xp.cumsum(counts)[:-1], xp.cumsum(counts * xp.arange(256))
    return image > xp.argmax((moment[-1] * weight - moment[:-1]) ** 2 / (weight * (1 - weight) + 1e-12))


@program(3, 8e5, lambda d: (d.image(3).astype(np.float32), d.image(4)), tolerance=1e-6)
def composite(background: Array, sticker: Array) -> Array:
    alpha = sticker[..., 3:].astype(xp.float32) / 255
    return (alpha * sticker[..., :3] + (1 - alpha) * background)[::-1]


@program(3, 1e6, lambda d: (d.image() / 255, 5))
def diffuse_edges(image: Array, steps: int) -> Array:
    for _ in range(steps):
        padded = xp.pad(image, 1, mode="edge")
        flow = 0
        for neighbour in (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]):
            flow = flow + (neighbour - image) / (1 + ((neighbour - image) / 0.1) ** 2)
        image = image + 0.2 * flow
    return image


@program(4, 4e6, lambda d: (d.image() > 40,))
def open_mask(mask: Array) -> Array:
    eroded = mask[1:-1, 1:-1] & mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:]
    return eroded[1:-1, 1:-1] | eroded[:-2, 1:-1] | eroded[2:, 1:-1] | eroded[1:-1, :-2] | eroded[1:-1, 2:]


@program(4, 1.2e6, lambda d: (d.image(3),))
def white_balance(photo: Array) -> Array:
    means = photo.mean(axis=(0, 1))
    return xp.minimum(photo * (means.mean() / means) / 255, 1) ** (1 / 2.2)


@program(4, 5e6, lambda d: (d.image()[::-1] / 255,))
def centroid_and_spread(image: Array) -> Array:
    y, x = xp.arange(image.shape[0])[:, None], xp.arange(image.shape[1])
    mass = image.sum()
    cy, cx = (image * y).sum() / mass, (image * x).sum() / mass
    return cy, cx, (image * ((y - cy) ** 2 + (x - cx) ** 2)).sum() / mass


@program(5, 2e6, lambda d: (d.image().T / 255,))
def harris_corners(p: Array) -> Array:
    dx, dy = p[1:-1, 2:] - p[1:-1, :-2], p[2:, 1:-1] - p[:-2, 1:-1]
    xx, yy, xy = (v[1:, 1:] + v[1:, :-1] + v[:-1, 1:] + v[:-1, :-1] for v in (dx * dx, dy * dy, dx * dy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


@program(5, 2e6, lambda d: (d.image(3),), no_dsl="no third axis")
def green_screen(photo: Array) -> Array:
    is_green = (photo[..., 1] > photo[..., 0]) & (photo[..., 1] > photo[..., 2])
    return xp.where(is_green[..., None], photo[::-1, ::-1], photo)


@program(5, 6e6, lambda d: (d.image(), d.image()))
def peak_signal_to_noise(a: Array, b: Array) -> Array:
    return 10 * xp.log10(255**2 / ((a.astype(xp.float64) - b) ** 2).mean())
