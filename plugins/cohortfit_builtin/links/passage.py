"""The time at which a diffusion with unit noise first reaches a boundary: its distribution."""

import math

from cohortfit.authoring import (
    Real,
    add_pairs,
    cos,
    exp,
    expm1,
    maximum,
    mills_ratio,
    sin,
    sqrt,
    where,
)
from cohortfit_builtin.links.choice import NORMAL_PEAK

Pair = tuple[Real, Real]
EARLY = 0.05  # time / threshold², below which two images of the boundary are exact to rounding
TERMS = 14  # and above which this many terms of the large-time series are


def lone_passage(gap: Real, speed: Real, time: Real) -> tuple[Pair, Pair]:
    """The chances of reaching a lone boundary by this time, and after it, at a speed from 0."""
    inverse_root = 1.0 / sqrt(time)
    short, beyond = (gap - speed * time) * inverse_root, (gap + speed * time) * inverse_root
    soon, exponent = short >= 0.0, -0.5 * short * short
    smaller = mills_ratio(short) + where(soon, 1.0, -1.0) * mills_ratio(beyond)
    smaller = NORMAL_PEAK * maximum(smaller, 0.0)
    larger = maximum(1.0 - smaller * exp(exponent), 0.0)
    return (
        (where(soon, smaller, larger), where(soon, exponent, 0.0)),
        (where(soon, larger, smaller), where(soon, 0.0, exponent)),
    )


def ever(width: Real, gap: Real, away: Real) -> Pair:
    """The chance of ending at the boundary `gap` off, of two that are `width` apart."""
    pull = -2.0 * maximum(abs(away), 1e-100)
    return expm1(pull * (width - gap)) / expm1(pull * width), -2.0 * maximum(away, 0.0) * gap


def by_and_after(width: Real, gap: Real, away: Real, time: Real) -> tuple[Pair, Pair]:
    """That chance, parted at a positive time. Neither part is found as a small difference."""
    (share, scale), speed = ever(width, gap, away), abs(away)
    direct, mirrored = lone_passage(gap, speed, time), lone_passage(2.0 * width - gap, speed, time)
    detour = -2.0 * speed * (width - gap)
    by = add_pairs(direct[0], (-mirrored[0][0], mirrored[0][1] + detour))
    after = add_pairs(direct[1], (-mirrored[1][0], mirrored[1][1] + detour))
    further = where(speed * time < 2.0 * width, -2.0 * speed * width, -math.inf)
    after = add_pairs(after, (share, further))  # the other images, unless they too have arrived
    factor, exponent = _late_tail(width, gap, speed, time)
    early = time < EARLY * width * width
    late_by = share - factor * exp(exponent)
    return (
        (maximum(where(early, by[0], late_by), 0.0), scale + where(early, by[1], 0.0)),
        (maximum(where(early, after[0], factor), 0.0), scale + where(early, after[1], exponent)),
    )


def _late_tail(width: Real, gap: Real, speed: Real, time: Real) -> Pair:
    """The large-time series of the density, integrated term by term from this time on."""
    wave = math.pi / width
    fading = -0.5 * wave * wave * time
    decay, twice = exp(maximum(fading, -60.0)), 2.0 * cos(wave * gap)
    sine, before, weight, ratio, total = sin(wave * gap), 0.0, 1.0, decay, 0.0
    for k in range(1, TERMS + 1):
        total += k * sine * weight / (speed * speed + k * k * wave * wave)
        sine, before = twice * sine - before, sine
        ratio = maximum(ratio * decay * decay, 1e-100)  # keeps out slow subnormal numbers
        weight = maximum(weight * ratio, 1e-100)
    return 2.0 * wave / width * total, fading + speed * (gap - 0.5 * speed * time)
