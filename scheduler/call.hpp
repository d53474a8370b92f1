// What a Callable sees when it runs.
#pragma once

#include <opflow/core/expr/callable.hpp>
#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// A value in plain order, whatever the backend's own layout is. A bool takes one byte, and a complex number
/// is its real part and then its imaginary part.
struct PlainArray {
  /// Complete. The domain is never one boundary.
  Type type;
  /// Its plain_extents(). The last varies fastest.
  std::vector<std::int64_t> extents;
};

struct CallSite {
  Processor& processor;
  std::vector<PlainArray> arguments;
  std::vector<PlainArray> results;
  /// The one that result_type() was given.
  DType precision = DType::Float64;
};

/// It does not outlive the site's processor, or its Callable.
class PreparedCall {
 public:
  virtual ~PreparedCall() = default;

  /// All that launch() runs. The caller builds them; explain() does not.
  virtual std::vector<code::Procedure> procedures() const = 0;
  /// Takes those over, built, and puts what else it needs on the device.
  virtual void set_up(std::vector<std::unique_ptr<Loaded>> loaded) = 0;
  /// It must write every entry of the results, which start with any contents, and none of the arguments.
  /// One thread at a time.
  virtual void launch(std::span<const Buffer* const> arguments, std::span<Buffer* const> results) = 0;

  /// Of one launch, for profiles.
  virtual double flops() const { return 0; }
  /// Lines for explain(), such as counts of operations.
  virtual std::string describe() const { return {}; }
};

}  // namespace opflow
