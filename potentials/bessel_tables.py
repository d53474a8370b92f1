"""Fits the polynomials of bessel.cpp. It needs mpmath.

usage: python3 bessel_tables.py | clang-format-19 >bessel_tables.hpp
"""

from collections.abc import Callable
from functools import partial
from itertools import count

import mpmath as mp

SPLIT = 8
"""Below this argument the functions are power series, and above it waves of slowly varying amplitude."""
TOLERANCE = 5e-17


def small_j(order: int, s: mp.mpf) -> mp.mpf:
    x = SPLIT * mp.sqrt((s + 1) / 2)
    return mp.besselj(order, x) / x**order


def small_y(order: int, s: mp.mpf) -> mp.mpf:
    """What is left of Y without its logarithm and its pole."""
    x = SPLIT * mp.sqrt((s + 1) / 2)
    return (
        mp.bessely(order, x) - 2 / mp.pi * (mp.log(x / SPLIT) * mp.besselj(order, x) - order / x)
    ) / x**order


def large(order: int, imaginary: bool, s: mp.mpf) -> mp.mpf:
    x = SPLIT / mp.sqrt((s + 1) / 2)
    amplitude = mp.hankel1(order, x) * mp.sqrt(mp.pi * x / 2) / mp.expj(x - (2 * order + 1) * mp.pi / 4)
    return amplitude.imag * x if imaginary else amplitude.real


def sinc(s: mp.mpf) -> mp.mpf:
    return mp.sinc(mp.pi / 2 * mp.sqrt((s + 1) / 2))


def cosine(s: mp.mpf) -> mp.mpf:
    return mp.cos(mp.pi / 2 * mp.sqrt((s + 1) / 2))


def fit(function: Callable[[mp.mpf], mp.mpf]) -> list[float]:
    """The shortest Chebyshev fit on [-1, 1] that is close enough, as coefficients by falling power."""
    for size in count(8):
        # The ends stand for 0 and infinity, and the fit samples one of them for its error.
        coefficients, error = mp.chebyfit(lambda s: function(max(s, -1 + 1e-12)), [-1, 1], size, error=True)
        if error < TOLERANCE:
            break
    return [float(c) for c in coefficients]


def main() -> None:
    mp.mp.dps = 50
    print("// Written by bessel_tables.py. Coefficients by falling power.")
    print("#pragma once\n\n#include <array>\n\nnamespace opflow::potentials::bessel {\n")
    print(f"constexpr double kSplit = {SPLIT};\n")
    functions: dict[str, Callable[[mp.mpf], mp.mpf]] = {"Sinc": sinc, "Cosine": cosine}
    for order in (0, 1):
        functions |= {
            f"J{order}": partial(small_j, order),
            f"Y{order}": partial(small_y, order),
            f"P{order}": partial(large, order, False),
            f"Q{order}": partial(large, order, True),
        }
    for name, function in functions.items():
        print(f"constexpr std::array k{name}{{{', '.join(map(repr, fit(function)))}}};")
    print("\n}  // namespace opflow::potentials::bessel")


if __name__ == "__main__":
    main()
