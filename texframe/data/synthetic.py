"""Generated textures, so that texframe can be tried without any data."""

from collections.abc import Callable

import numpy as np

from texframe.data.dataset import Dataset

SIZE = 80


class _Shot:
    """Draws one image's ingredients, at a random angle and magnification."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        angle, zoom = rng.uniform(0, np.pi), rng.uniform(0.88, 1.14)
        turn = np.exp(1j * angle)
        steps, frequencies = np.arange(SIZE) + rng.uniform(0, 100), np.fft.fftfreq(SIZE)
        self.position = (steps + 1j * steps[:, None]) * turn / zoom
        self.frequency = (frequencies[: SIZE // 2 + 1] + 1j * frequencies[:, None]) * turn * zoom

    def noise(self, grain: float, stretch: float = 1) -> np.ndarray:
        """Smooth noise of unit deviation, with features about ``grain`` wide and ``stretch`` times as long."""
        spread = (self.frequency.real * stretch) ** 2 + self.frequency.imag**2
        spectrum = np.fft.rfft2(self.rng.standard_normal((SIZE, SIZE))) * np.exp(-((np.pi * grain) ** 2) * spread / 2)
        return _standard(np.fft.irfft2(spectrum))

    def waves(self, period: float, wobble: float, across: bool = False) -> np.ndarray:
        along = self.position.imag if across else self.position.real
        return np.sin(2 * np.pi * along / period + wobble * self.noise(10))

    def photograph(self, surface: np.ndarray) -> np.ndarray:
        """Light the surface unevenly, with a random exposure, response curve and sensor noise."""
        uniform = self.rng.uniform
        light = uniform(0.4, 0.6) + uniform(0.08, 0.14) * _standard(surface) * (1 + 0.1 * self.noise(30))
        exposed = (light + 0.03 * self.noise(40)).clip(0, 1) ** uniform(0.8, 1.25)
        return (255 * (exposed + self.rng.normal(0, uniform(0.01, 0.04), exposed.shape))).clip(0, 255).astype(np.uint8)


def _standard(field: np.ndarray) -> np.ndarray:
    return (field - field.mean()) / field.std()


SURFACES: dict[str, Callable[[_Shot], np.ndarray]] = {
    "sand": lambda shot: shot.noise(1.8),
    "gravel": lambda shot: shot.noise(3),
    "plaster": lambda shot: shot.noise(1.8) + 1.2 * shot.noise(6),
    "fibres": lambda shot: shot.noise(2.2, stretch=4),
    "felt": lambda shot: shot.noise(2.2, stretch=1.7),
    "ripples": lambda shot: shot.waves(8, 1.2),
    "weave": lambda shot: shot.waves(8, 0.5) + shot.waves(8, 0.5, across=True),
    "basket": lambda shot: np.tanh(2 * shot.waves(13, 0.5) * shot.waves(13, 0.5, across=True)),
    "spots": lambda shot: np.maximum(shot.noise(3), 0.3),
    "pores": lambda shot: -np.maximum(shot.noise(3), 0.3),
    "veins": lambda shot: np.abs(shot.noise(5)) ** 0.7,
    "patches": lambda shot: np.tanh(3 * shot.noise(4)),
}


def synthetic_dataset(per_class: int = 30) -> Dataset:
    rng = np.random.default_rng(0)
    labels = [name for name in SURFACES for _ in range(per_class)]
    images = [(shot := _Shot(rng)).photograph(SURFACES[label](shot)) for label in labels]
    note = "these textures are synthetic, made for trying texframe out; give DATA to use your own images"
    return Dataset(images, labels, name="built-in synthetic textures", notes=[note])
