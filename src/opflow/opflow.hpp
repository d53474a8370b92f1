// All of opflow's API. This is also the list of public headers: the layering test reads it, and holds
// them, the program and the examples to these headers alone.
#pragma once

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/expr/expr.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/multivector.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/expr/shocks.hpp>
#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/core/types/operator.hpp>
#include <opflow/io/case/case.hpp>
#include <opflow/io/case/data.hpp>
#include <opflow/io/case/simulation.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/log/log_reader.hpp>
#include <opflow/io/log/run_log.hpp>
#include <opflow/io/mesh/read_mesh.hpp>
#include <opflow/io/mesh/view.hpp>
#include <opflow/io/vtk/vtk.hpp>
#include <opflow/kernels/array.hpp>
#include <opflow/kernels/operand.hpp>
#include <opflow/kernels/reduction.hpp>
#include <opflow/models/model.hpp>
#include <opflow/scheduler/profile.hpp>
#include <opflow/solver/bind.hpp>
#include <opflow/solver/conservation_law.hpp>
#include <opflow/solver/device.hpp>
#include <opflow/solver/discretization.hpp>
#include <opflow/solver/field.hpp>
#include <opflow/solver/linear_solver.hpp>
#include <opflow/solver/method.hpp>
#include <opflow/solver/state.hpp>
#include <opflow/solver/stepper.hpp>
