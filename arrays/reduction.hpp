// Reductions and scans by any associative operator. It need not commute: the order of the entries is kept.
#pragma once

#include <variant>

#include <opflow/arrays/calling.hpp>

namespace opflow {

/// A pointwise expression, or its text. In the text x, y, z, t and n are names like any other.
struct ExprOrText : std::variant<std::string, Expr> {
  ExprOrText(Expr e) : variant(std::move(e)) {}
  ExprOrText(std::string text) : variant(std::move(text)) {}
  ExprOrText(const char* text) : variant(std::string(text)) {}
  template <detail::Number T>
  ExprOrText(T number, Here here = Here::current()) : variant(Expr(number, here)) {}
};

struct ReductionOptions {
  /// The positions to take, counted through all axes with the last fastest.
  Slice over = {};
  /// Or else the positions that these integers list. They are checked first, which waits for the device.
  std::optional<Array> subset = {};
  /// Where results go. Those left out get a new array.
  ByName<Array> into = {};
  /// "lanes" or "tiles". Left empty, it is what OPFLOW_MAPPING says, or else the fastest for the device.
  std::string mapping = {};
};

struct ScanOptions {
  /// An argument may be among them.
  ByName<Array> into = {};
  std::string mapping = {};
};

struct ScanKind {
  /// Whether an entry's result leaves the entry itself out. That needs a neutral element.
  bool exclusive = false;
  /// A map to bools. The scan starts anew at each entry where it is true.
  std::optional<ExprOrText> segment_starts = {};
};

/// What reductions and scans share. Copies share their kernels, and may be called from several threads.
class Accumulation {
 public:
  /// A part of the value that is accumulated: a number or a tensor.
  struct Member {
    std::string name;
    /// Of the arguments' entries, and of `index`, the entry's position.
    ExprOrText map;
    /// Of `a.NAME` and `b.NAME` for any member, where a comes before b. With one member, `a` and `b` will do.
    ExprOrText combine;
    /// A constant, which is cast to the dtype, so inf() is also the greatest integer.
    std::optional<ExprOrText> neutral = {};
    /// By default the given output's. Without one it is the map's, widened to hold what `combine` gives.
    std::optional<DType> dtype = {};
  };

  struct Impl;
  Impl& impl() const { return *impl_; }

 protected:
  Accumulation(const std::vector<Member>& members, const std::optional<ScanKind>& scan, const Place& place);

 private:
  std::shared_ptr<Impl> impl_;
};

class Reduction : public Accumulation {
 public:
  /// With one member, named "value".
  Reduction(const ExprOrText& map, const ExprOrText& combine, const ExprOrText& neutral,
            const Place& place = Here::current())
      : Reduction({{"value", map, combine, neutral}}, place) {}
  explicit Reduction(const std::vector<Member>& members, const Place& place = Here::current())
      : Accumulation(members, std::nullopt, place) {}

  /// Returns without waiting. The arrays have the same extents; one without axes counts as a number.
  ByName<Array> operator()(const Operands& arguments, const ReductionOptions& options = {}) const;
};

/// Runs through all axes as through one, the last fastest.
class Scan : public Accumulation {
 public:
  Scan(const ExprOrText& map, const ExprOrText& combine, const std::optional<ExprOrText>& neutral = {},
       const ScanKind& kind = {}, const Place& place = Here::current())
      : Scan({{"value", map, combine, neutral}}, kind, place) {}
  explicit Scan(const std::vector<Member>& members, const ScanKind& kind = {},
                const Place& place = Here::current())
      : Accumulation(members, kind, place) {}

  ByName<Array> operator()(const Operands& arguments, const ScanOptions& options = {}) const;
};

/// A reduction or a scan as one instruction of a graph, over the places of its arguments in the order of
/// Field::values().
ByName<Expr> call(const Accumulation& accumulation, const NamedExprs& arguments,
                  const CallOptions& options = {}, Here here = Here::current());

// Built in. Integers and bools add up in int64, or uint64 stays; with `into`, sums are of its dtype.
Array sum(const Array& a, const ReductionOptions& options = {});
Array dot(const Array& a, const Array& b, const ReductionOptions& options = {});
/// dot() with the conjugate of a.
Array vdot(const Array& a, const Array& b, const ReductionOptions& options = {});
/// NaN if any entry is. Of no entries, the dtype's greatest value; for maximum() its least.
Array minimum(const Array& a, const ReductionOptions& options = {});
Array maximum(const Array& a, const ReductionOptions& options = {});
/// A number counts as true unless it is 0.
Array any(const Array& a, const ReductionOptions& options = {});
Array all(const Array& a, const ReductionOptions& options = {});
/// Inclusive.
Array cumulative_sum(const Array& a, const ScanOptions& options = {});

}  // namespace opflow
