#pragma once

#include <opflow/solver/routine.hpp>

namespace opflow {

/// Lets work that makes its routines anew each time, as a steady solve does, compile them only once.
class RoutineCache {
 public:
  /// While it lives, this thread's new routines take their programs from `cache`, which must outlive it.
  /// Afterwards the cache has only those that they have asked for.
  class Scope {
   public:
    explicit Scope(RoutineCache& cache);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    RoutineCache* outer_;
  };

  /// What a Routine runs. It is compiled now, unless a Scope knows it.
  static std::shared_ptr<Specialization> program_for(NamedExprs results, const Discretization& dg,
                                                     const Fields& arguments, Routine::Runs runs);

 private:
  struct Entry {
    BoundOperator bound;
    bool is_wanted;
  };

  std::vector<Entry> entries_;
};

}  // namespace opflow
