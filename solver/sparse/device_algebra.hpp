// Real vectors and sparse matrices on a discretization's device. Their work is launched from the caller's
// thread, in the one order of work that operators have too.
#pragma once

#include <opflow/scheduler/runtime.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/sparse/sparse_matrix.hpp>

namespace opflow {

using DeviceVector = std::shared_ptr<Buffer>;

/// A real matrix, or a pattern.
struct DeviceMatrix {
  std::int64_t rows = 0;
  DeviceVector starts;
  DeviceVector columns;
  DeviceVector values;
};

/// A packed vector on the volume, as a DeviceVector with gaps for padding and ghosts.
class PackedLayout {
 public:
  explicit PackedLayout(const Packing& packing);

  std::int64_t size() const { return size_; }
  /// Of each value, in the order of Field::values().
  const std::vector<std::int64_t>& positions() const { return positions_; }
  Field field(DeviceVector vector) const;
  /// Waits until the field's work has been launched.
  static DeviceVector vector(const Field& field);

 private:
  Packing packing_;
  std::int64_t size_;
  std::vector<std::int64_t> positions_;
};

class DeviceAlgebra {
 public:
  explicit DeviceAlgebra(const Discretization& dg);

  DType dtype() const { return runtime_->space().precision; }
  const DeviceTraits& traits() const { return runtime_->backend().processor().traits(); }
  /// It counts as compilation, and launches the procedure once with null and zero arguments, which must do
  /// nothing.
  std::unique_ptr<Loaded> load(const code::Procedure& procedure) const;
  /// With any contents.
  DeviceVector vector(std::int64_t size) const;
  DeviceVector upload(const std::vector<double>& values) const;
  /// As 32-bit integers.
  DeviceVector upload(const std::vector<std::int64_t>& indices) const;
  DeviceMatrix upload(const SparseMatrix& matrix) const;
  std::vector<double> download(const DeviceVector& vector, std::int64_t size) const;

  /// What becomes of a product y: addend + factor × scales × y, without the vectors that are null.
  struct Finish {
    DeviceVector addend = {};
    double factor = 1;
    DeviceVector scales = {};
  };
  DeviceVector multiply(const DeviceMatrix& matrix, const DeviceVector& x) const {
    return multiply(matrix, x, {.factor = 1});
  }
  DeviceVector multiply(const DeviceMatrix& matrix, const DeviceVector& x, const Finish& finish) const;

  /// Null stands for zeros.
  struct Term {
    double factor = 0;
    DeviceVector vector = {};
  };
  /// At entry i: first + second + scales[i] × scaled + picked[picks[i]], or 0 if that index is negative.
  struct Combination {
    Term first = {}, second = {};
    DeviceVector scales = {};
    Term scaled = {};
    DeviceVector picks = {};
    Term picked = {};
  };
  /// The result goes into `spent`, unless that is null.
  DeviceVector combine(std::int64_t size, const Combination& terms, DeviceVector spent = {}) const;

 private:
  template <class T>
  DeviceVector holding(const std::vector<T>& values) const;
  /// The procedure for the arguments that are there. It takes one item for each of `count` entries.
  template <class Write>
  void launch(std::map<unsigned, std::unique_ptr<Loaded>>& variants, std::int64_t count,
              std::vector<Loaded::Argument> arguments, const Write& write) const;
  Loaded::Argument number(double value) const { return {.number = kernel::to_word(value, dtype())}; }

  std::shared_ptr<Runtime> runtime_;
  mutable std::map<unsigned, std::unique_ptr<Loaded>> products_, combinations_;
};

}  // namespace opflow
