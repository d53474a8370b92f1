// What a kernel's graph asks for, whatever a backend makes of it.
#pragma once

#include <opflow/core/kernel/counts.hpp>
#include <opflow/core/kernel/kernel.hpp>

namespace opflow::kernel {

/// Counts that grow in proportion to one parameter.
class Tally {
 public:
  struct Amount {
    double once = 0;
    double each = 0;

    void operator+=(Amount more) { *this = {once + more.once, each + more.each}; }
  };

  void add(const Counts::Operation& operation, Amount amount) { operations_[operation] += amount; }
  void add(const Counts::Access& access, Amount amount) { accesses_[access] += amount; }
  Counts in_terms_of(const std::string& parameter) const;

 private:
  std::map<Counts::Operation, Amount> operations_;
  std::map<Counts::Access, Amount> accesses_;
};

/// As functions of "elements", or on points of "points". A matrix entry that is not zero is one * and one +,
/// and is not among the accesses. A value at the kernel's own point is consecutive, and one that a face looks
/// up is scattered.
Counts counts(const Kernel& kernel, const ReferenceElement& element);

struct Cost {
  /// Each component that is read or written, once, and a link of four bytes for each face if neighbours
  /// are read. Their values are taken to come from a cache.
  double bytes = 0;
  /// Those of counts().
  double flops = 0;

  void operator+=(Cost more) { *this = {bytes + more.bytes, flops + more.flops}; }
};

Cost cost(const Kernel& kernel, const ReferenceElement& element, std::int64_t elements);

}  // namespace opflow::kernel
