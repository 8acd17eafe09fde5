"""The cards of the Iowa gambling task, in the order that they are drawn."""

import numpy as np

VERSIONS = ("original", "progressive")
LENGTH = 120  # a whole number of rounds of either version

# Bechara et al. 1994: each deck's loss on each of its 40 cards.
_LOSSES = (
    {3: 150, 5: 300, 7: 200, 9: 250, 10: 350, 12: 350, 14: 250, 15: 200, 17: 300, 18: 150,
     22: 300, 24: 350, 26: 200, 27: 250, 28: 150, 31: 350, 32: 200, 33: 250, 37: 150, 38: 300},
    {9: 1250, 14: 1250, 21: 1250, 32: 1250},
    {3: 50, 5: 50, 7: 50, 9: 50, 10: 50, 12: 25, 13: 75, 17: 25, 18: 75, 20: 50,
     24: 50, 25: 25, 26: 50, 29: 75, 30: 50, 34: 25, 35: 25, 37: 75, 39: 50, 40: 75},
    {10: 250, 20: 250, 29: 250, 35: 250},
)  # fmt: skip


def _original() -> tuple[np.ndarray, np.ndarray]:
    losses = np.array([[deck.get(k % 40 + 1, 0) for k in range(LENGTH)] for deck in _LOSSES])
    return np.repeat([[100], [100], [50], [50]], LENGTH, axis=1), losses


def _progressive() -> tuple[np.ndarray, np.ndarray]:
    """Sixty cards. With each ten, gains grow; so do the losses' number (A, C) or size (B, D)."""
    gains, losses = (each[:, :60].reshape(4, 6, 10) for each in _original())
    tens, step = np.arange(6)[:, None], np.array([250, 250, 25, 25])[:, None, None]
    spared = losses == 0
    oftener = spared & (spared.cumsum(axis=2) <= tens)
    losses = losses + step * np.where([[[1]], [[0]], [[1]], [[0]]], oftener, ~spared * tens)
    gains = gains + gains // 10 * tens
    return np.tile(gains.reshape(4, 60), 2), np.tile(losses.reshape(4, 60), 2)


# Each over (version, deck, card).
GAINS, LOSSES = map(np.array, zip(_original(), _progressive(), strict=True))
