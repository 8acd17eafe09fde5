"""Elementary functions as LLVM vector instructions. A maths library would run a lane at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

WIDTH = 32  # several registers' worth, so that independent instructions hide each other's latency
FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
FLAGS = ir.VectorType(ir.IntType(1), WIDTH)

LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # n * LN2_HIGH is exact
ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits


@dataclass(eq=False)
class Vector:
    """An LLVM vector whose operators emit instructions, so that a formula reads as one.

    Arithmetic, comparisons and `polynomial` work on a single double too.
    """

    builder: ir.IRBuilder
    value: ir.Value

    @property
    def wide(self) -> bool:
        return isinstance(self.value.type, ir.VectorType)

    def lift(self, other: Any) -> ir.Value:
        if isinstance(other, Vector):
            return other.value
        return ir.Constant(self.value.type, [other] * WIDTH if self.wide else other)

    def emit(self, instruction: str, *others: Any) -> "Vector":
        operands = map(self.lift, others)
        return Vector(self.builder, getattr(self.builder, instruction)(self.value, *operands))

    def call(self, intrinsic: str, *others: Any) -> "Vector":
        signature = ir.FunctionType(self.value.type, [self.value.type] * (1 + len(others)))
        name = f"llvm.{intrinsic}.{f'v{WIDTH}' * self.wide}f64"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Vector(
            self.builder, self.builder.call(function, [self.value, *map(self.lift, others)])
        )

    def compare(self, relation: str, other: Any) -> "Vector":
        emit = self.builder.fcmp_unordered if relation == "!=" else self.builder.fcmp_ordered
        return Vector(self.builder, emit(relation, self.value, self.lift(other)))

    def unless(self, condition: "Vector", other: Any) -> "Vector":
        """This value, but `other` in the lanes where the condition holds."""
        return Vector(
            self.builder, self.builder.select(condition.value, self.lift(other), self.value)
        )

    def cast(self, to: ir.Type) -> "Vector":
        return Vector(self.builder, self.builder.bitcast(self.value, to))

    def constant(self, number: float) -> "Vector":
        return Vector(self.builder, self.lift(number))

    def __add__(self, other: Any) -> "Vector":
        return self.emit("fadd", other)

    def __sub__(self, other: Any) -> "Vector":
        return self.emit("fsub", other)

    def __mul__(self, other: Any) -> "Vector":
        return self.emit("fmul", other)

    def __truediv__(self, other: Any) -> "Vector":
        return self.emit("fdiv", other)

    def __neg__(self) -> "Vector":
        return self.emit("fneg")

    def __abs__(self) -> "Vector":
        return self.call("fabs")


def polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """Lowest order first, by Estrin's scheme: the terms pair up, so that few wait on others."""
    terms = [x.constant(each) for each in coefficients]
    while len(terms) > 1:
        pairs = [
            high.call("fmuladd", x, low) for low, high in zip(terms[::2], terms[1::2], strict=False)
        ]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def exp(x: Vector) -> Vector:
    """2**n * exp(r), with |r| at most log(2) / 2."""
    # Beyond these the answer has already overflowed or underflowed. NaN passes through.
    x = x.unless(x.compare(">", 710.0), 710.0)
    x = x.unless(x.compare("<", -746.0), -746.0)
    shifted = x.call("fmuladd", 1 / math.log(2), ROUNDER + 2046)
    n = shifted - (ROUNDER + 2046)
    r = n.call("fmuladd", -LN2_LOW, n.call("fmuladd", -LN2_HIGH, x))
    series = polynomial(r, [1 / math.factorial(order) for order in range(13)])
    # 2**n as two factors, each with half the exponent, reaches subnormals and infinity.
    both = shifted.cast(INTEGERS)
    half = both.emit("lshr", 1)
    first, second = (part.emit("shl", 52).cast(FLOATS) for part in (half, both.emit("sub", half)))
    return series * first * second


def log(x: Vector) -> Vector:
    """n * log(2) + 2 * atanh((m - 1) / (m + 1)), for x = 2**n * m with m near 1."""
    subnormal = x.compare("<", 2.0**-1022)
    root_half, one = 0x3FE6A09E667F3BCD, 0x3FF0000000000000
    bits = x.unless(subnormal, x * 2.0**54).cast(INTEGERS).emit("add", one - root_half)
    n = bits.emit("lshr", 52).emit("or_", 0x433 << 52).cast(FLOATS) - (2.0**52 + 1023)
    n = n.unless(subnormal, n - 54.0)
    m = bits.emit("and_", 2**52 - 1).emit("add", root_half).cast(FLOATS)
    s = (m - 1.0) / (m + 1.0)
    series = s * polynomial(s * s, [2 / order for order in range(1, 21, 2)])
    result = n.call("fmuladd", LN2_HIGH, n.call("fmuladd", LN2_LOW, series))
    result = x.unless(x.compare("<", math.inf), result)
    return result.unless(x.compare("==", 0.0), -math.inf).unless(x.compare("<", 0.0), math.nan)


def log1p(x: Vector) -> Vector:
    """The logarithm of the rounded sum, corrected for that rounding."""
    total = x + 1.0
    lost = (x - (total - 1.0)) / total
    return log(total) + lost.unless(lost.compare("!=", lost), 0.0)


def expm1(x: Vector) -> Vector:
    series = x * polynomial(x, [1 / math.factorial(order) for order in range(1, 13)])
    return (exp(x) - 1.0).unless(abs(x).compare("<", 0.25), series)


def tanh(x: Vector) -> Vector:
    decay = expm1(abs(x) * -2.0)
    return (decay / (decay + 2.0)).call("copysign", x)


def power(x: Vector, y: Vector) -> Vector:
    """As `**` on floats. With a constant exponent, the cases that cannot arise compile away."""
    size = exp(y * log(abs(x))).unless(abs(x).compare("==", 1.0), 1.0)
    fractional = y.compare("!=", y.call("floor"))
    odd = (y * 0.5).compare("!=", (y * 0.5).call("floor"))
    result = size.unless(x.compare("<", 0.0), size.unless(odd, -size).unless(fractional, math.nan))
    return result.unless(y.compare("==", 0.0), 1.0).unless(y.compare("==", 2.0), x * x)


def maximum(x: Vector, y: Vector) -> Vector:
    """NaN if either is."""
    return y.unless(x.compare(">", y), x).unless(x.compare("!=", x), x)


def minimum(x: Vector, y: Vector) -> Vector:
    """NaN if either is."""
    return y.unless(x.compare("<", y), x).unless(x.compare("!=", x), x)
