// ARK3(2)4L[2]SA of Kennedy and Carpenter, Applied Numerical Mathematics 44 (2003). Both parts have the same
// weights and times. The implicit one is L-stable, and its last stage is the step's result.
#pragma once

#include <array>

#include <opflow/solver/stepping/butcher_table.hpp>

namespace opflow::kennedy_carpenter {

inline constexpr std::size_t kStages = 4;
inline constexpr double kDiagonal = 1767732205903.0 / 4055673282236;
inline constexpr std::array<std::array<double, kStages>, kStages> kImplicit{
    {{},
     {kDiagonal, kDiagonal},
     {2746238789719.0 / 10658868560708, -640167445237.0 / 6845629431997, kDiagonal},
     {1471266399579.0 / 7840856788654, -4482444167858.0 / 7529755066697, 11266239266428.0 / 11593286722821,
      kDiagonal}}};

inline ButcherTable explicit_table() {
  return checked({.a = {{2 * kDiagonal},
                        {5535828885825.0 / 10492691773637, 788022342437.0 / 10882634858940},
                        {6485989280629.0 / 16251701735622, -4246266847089.0 / 9704473918619,
                         10755448449292.0 / 10357097424841}},
                  .b = {kImplicit.back().begin(), kImplicit.back().end()},
                  .c = {0, 2 * kDiagonal, 3.0 / 5, 1},
                  .embedded = {2756255671327.0 / 12835298489170, -10771552573575.0 / 22201958757719,
                               9247589265047.0 / 10645013368117, 2193209047091.0 / 5459859503100}});
}

}  // namespace opflow::kennedy_carpenter
