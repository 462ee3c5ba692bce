"""Filters, spectra and detection."""

import numpy as np
from scipy import signal

from common import Array
from programs.program import program, xp


@program(1, 4e6, lambda d: (d.normal(d.n, 2)[:, 0], signal.firwin(31, 0.2)))
def fir_decimate(left: Array, taps: Array) -> Array:
    return np.convolve(left, taps, mode="valid")[::4]


@program(
    1, 3e6, lambda d: (d.normal(d.n).astype(np.float32), np.hanning(128)), no_dsl="no FFT", tolerance=1e-6
)
def spectrogram(sound: Array, window: Array) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(sound, len(window))[:: len(window) // 2]
    return 10 * xp.log10(xp.abs(xp.fft.rfft(frames * window, axis=1)) ** 2 + 1e-6)


@program(1, 1.5e5, lambda d: (x := d.normal(d.n), np.roll(x, 17) + d.normal(d.n)), no_dsl="no FFT")
def time_delay(a: Array, b: Array) -> Array:
    cross = xp.fft.rfft(b) * xp.conj(xp.fft.rfft(a))
    return xp.argmax(xp.fft.irfft(cross / xp.abs(cross), len(a)))


@program(1, 8e6, lambda d: (d.normal(d.n), 1.5), scipy=lambda x, h: np.diff(signal.find_peaks(x, h)[0]))
def peak_intervals(x: Array, height: float) -> Array:
    middle = x[1:-1]
    peaks = xp.flatnonzero((middle > x[:-2]) & (middle > x[2:]) & (middle >= height)) + 1
    return xp.diff(peaks)


@program(
    1,
    8e6,
    lambda d: (d.normal(d.side, d.side), 0.1),
    scipy=lambda x, a: signal.lfilter([a], [1, a - 1], x, 0),
)
def smooth_channels(x: Array, alpha: float) -> Array:
    y = xp.empty_like(x)
    y[0] = alpha * x[0]
    for t in range(1, len(x)):
        y[t] = alpha * x[t] + (1 - alpha) * y[t - 1]
    return y


@program(1, 1.5e6, lambda d: (d.normal(d.n) + 1j * d.normal(d.n), 0.013), no_dsl="no complex")
def fm_demodulate(iq: Array, offset: float) -> Array:
    base = iq * xp.exp(-2j * np.pi * offset * xp.arange(len(iq)))
    return xp.angle(base[1:] * xp.conj(base[:-1]))


@program(2, 3e6, lambda d: (np.cumsum(d.uniform(0.5, 1.5, d.n)), d.normal(d.n, 3)[:, 1]))
def resample_evenly(times: Array, values: Array) -> Array:
    return xp.interp(xp.linspace(times[0], times[-1], len(times)), times, values)


@program(2, 3e6, lambda d: (d.tall(16), 0.5))
def haar_shrink(beats: Array, threshold: float) -> Array:
    out = beats.copy()
    n = out.shape[1]
    while n > 1:
        even, odd = out[:, 0:n:2], out[:, 1:n:2]
        smooth, detail = (even + odd) / np.sqrt(2), (even - odd) / np.sqrt(2)
        out[:, : n // 2] = smooth
        out[:, n // 2 : n] = xp.sign(detail) * xp.maximum(xp.abs(detail) - threshold, 0)
        n //= 2
    return out


@program(2, 1e7, lambda d: (d.normal(d.n), 20))
def autocorrelation(x: Array, lags: int) -> Array:
    x = x - x.mean()
    return xp.array([xp.dot(x[: len(x) - k], x[k:]) for k in range(lags)]) / xp.dot(x, x)


@program(3, 3e6, lambda d: ((d.normal(d.n, 2) * 3000).astype(np.int16), 160))
def voice_activity(stereo: Array, frame: int) -> Array:
    mono = stereo.mean(axis=1) / 32768
    frames = mono[: len(mono) // frame * frame].reshape(-1, frame)
    crossings = (xp.diff(xp.sign(frames), axis=1) != 0).mean(axis=1)
    return xp.sqrt((frames**2).mean(axis=1)), crossings


@program(3, 2e6, lambda d: (d.wide(7) + 1j * d.wide(7), np.linspace(-1, 1, 31)), no_dsl="no complex")
def beam_power(antennas: Array, angles: Array) -> Array:
    steering = xp.exp(1j * np.pi * xp.outer(xp.sin(angles), xp.arange(len(antennas))))
    covariance = antennas @ antennas.conj().T / antennas.shape[1]
    return xp.einsum("ai,ij,aj->a", steering.conj(), covariance, steering).real


@program(3, 5e6, lambda d: (np.cumsum(d.below(9, d.n) == 0) % 5,))
def run_lengths(states: Array) -> Array:
    starts = xp.flatnonzero(xp.concatenate([[True], states[1:] != states[:-1]]))
    return states[starts], xp.diff(xp.append(starts, len(states)))


@program(4, 3e6, lambda d: (d.normal(d.n).astype(np.float32) / 5,), tolerance=1e-5)
def compand(sound: Array) -> Array:
    emphasised = xp.clip(sound[1:] - 0.97 * sound[:-1], -1, 1)
    return xp.sign(emphasised) * xp.log1p(255 * xp.abs(emphasised)) / 5.545


@program(4, 2e6, lambda d: (d.normal(d.per(7)), np.linspace(0.1, 1.3, 7)))
def tone_power(x: Array, tones: Array) -> Array:
    phase = xp.outer(tones, xp.arange(len(x)))
    return (xp.cos(phase) @ x) ** 2 + (xp.sin(phase) @ x) ** 2


@program(4, 8e6, lambda d: (d.wide(19),))
def detrend_channels(x: Array) -> Array:
    t = xp.arange(x.shape[1]) - (x.shape[1] - 1) / 2
    referenced = x - x.mean(axis=0)
    return referenced - referenced.mean(axis=1, keepdims=True) - xp.outer(referenced @ t / (t @ t), t)


@program(5, 6e6, lambda d: (d.wide(7).astype(np.float32),), tolerance=1e-4)
def teager_energy(x: Array) -> Array:
    return (x[:, 1:-1] ** 2 - x[:, :-2] * x[:, 2:]).mean(axis=1)


@program(5, 3e6, lambda d: (d.normal(d.per(127), 127),), no_dsl="no FFT")
def spectral_centroids(frames: Array) -> Array:
    size = xp.abs(xp.fft.rfft(frames * np.hanning(127), axis=1))
    return size @ xp.arange(64.0) / size.sum(axis=1)


@program(5, 6e6, lambda d: (d.normal(d.n, 2)[::-1, 1],))
def quantisation_noise(x: Array) -> Array:
    step = xp.abs(x).max() / 127
    return 10 * xp.log10((x**2).sum() / ((x - xp.floor(x / step + 0.5) * step) ** 2).sum())
