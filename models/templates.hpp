// The models. To add one, declare it here and name it in registry.cpp.
#pragma once

#include <opflow/models/blueprint.hpp>

namespace opflow::models {

// scalar.cpp
void advection(Blueprint& model);
void burgers(Blueprint& model);
void heat(Blueprint& model);
void poisson(Blueprint& model);
void helmholtz(Blueprint& model);

// waves.cpp
void acoustics(Blueprint& model);
void maxwell(Blueprint& model);

// elasticity.cpp
void elasticity(Blueprint& model);

// gas.cpp
void euler(Blueprint& model);
void navier_stokes(Blueprint& model);

// mhd.cpp
void mhd(Blueprint& model);

// shallow_water.cpp
void shallow_water(Blueprint& model);

// lattice_boltzmann.cpp
void lattice_boltzmann(Blueprint& model);

using Template = void (*)(Blueprint&);

/// Throws an InputError that lists the models.
Template find_template(const std::string& name);

/// A vector with its normal component reversed.
inline Expr mirrored(const Expr& v) { return v - 2 * dot(v, normal()) * normal(); }

}  // namespace opflow::models
