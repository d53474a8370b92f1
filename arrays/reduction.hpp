// Reductions and scans by any associative operator. It need not commute: the order of the entries is kept.
#pragma once

#include <variant>

#include <opflow/arrays/calling.hpp>

OPFLOW_BEGIN_API

/// A pointwise formula. In its text, x, y, z, t and n are names like any other.
struct ExprOrText : std::variant<std::string, Expr> {
  ExprOrText(Expr e) : variant(std::move(e)) {}
  ExprOrText(std::string text) : variant(std::move(text)) {}
  ExprOrText(const char* text) : variant(std::string(text)) {}
  template <detail::Number T>
  ExprOrText(T number, Here here = Here::current()) : variant(Expr(number, here)) {}
};

struct ReductionOptions {
  /// The positions to reduce, counted through all axes. The last axis varies fastest.
  Slice over = {};
  /// Lists those positions instead. They are checked first, which waits for the device.
  std::optional<Array> subset = {};
  /// Arrays to take the results. A result that is left out gets a new array.
  ByName<Array> into = {};
  /// "lanes" or "tiles". The default is OPFLOW_MAPPING, or else the fastest for the device.
  std::string mapping = {};
};

struct ScanOptions {
  /// Arrays to take the results. An argument may be among them.
  ByName<Array> into = {};
  std::string mapping = {};
};

struct ScanKind {
  /// Whether each result leaves its own entry out. That needs a neutral element.
  bool exclusive = false;
  /// The scan starts anew where this formula is true.
  std::optional<ExprOrText> segment_starts = {};
};

/// What reductions and scans share. Copies share their kernels, and may be called from several threads.
class Accumulation {
 public:
  /// One part of the accumulated value. It is a number or a tensor.
  struct Member {
    std::string name;
    /// A formula of the arguments' entries and their position, `index`.
    ExprOrText map;
    /// A formula of `a.NAME` and `b.NAME`, where a comes before b. With one member, write `a` and `b`.
    ExprOrText combine;
    /// A constant. It is cast to the dtype, so inf() also serves as the greatest integer.
    std::optional<ExprOrText> neutral = {};
    /// The default is the given output's dtype, or else the map's, widened to hold what `combine` gives.
    std::optional<DType> dtype = {};
  };

  struct OPFLOW_INTERNAL Impl;
  Impl& impl() const { return *impl_; }

 protected:
  Accumulation(const std::vector<Member>& members, const std::optional<ScanKind>& scan, const Place& place);

 private:
  std::shared_ptr<Impl> impl_;
};

class Reduction : public Accumulation {
 public:
  /// Has one member, named "value".
  Reduction(const ExprOrText& map, const ExprOrText& combine, const ExprOrText& neutral,
            const Place& place = Here::current())
      : Reduction({{"value", map, combine, neutral}}, place) {}
  explicit Reduction(const std::vector<Member>& members, const Place& place = Here::current())
      : Accumulation(members, std::nullopt, place) {}

  /// Returns without waiting. The arrays have the same extents; one without axes counts as a number.
  ByName<Array> operator()(const Operands& arguments, const ReductionOptions& options = {}) const;
};

/// Scans all axes as one, the last fastest.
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

/// Makes it an instruction of an operator. It takes the arguments' values in the order of Field::values().
ByName<Expr> call(const Accumulation& accumulation, const NamedExprs& arguments,
                  const CallOptions& options = {}, Here here = Here::current());

// Sums of integers and bools are int64, but those of uint64 stay uint64. With `into`, sums have its dtype.
Array sum(const Array& a, const ReductionOptions& options = {});
Array dot(const Array& a, const Array& b, const ReductionOptions& options = {});
/// Conjugates a.
Array vdot(const Array& a, const Array& b, const ReductionOptions& options = {});
/// Propagates NaN. Without entries, minimum() gives the dtype's greatest value and maximum() its least.
Array minimum(const Array& a, const ReductionOptions& options = {});
Array maximum(const Array& a, const ReductionOptions& options = {});
/// Nonzero numbers count as true.
Array any(const Array& a, const ReductionOptions& options = {});
Array all(const Array& a, const ReductionOptions& options = {});
/// Each sum includes its own entry.
Array cumulative_sum(const Array& a, const ScanOptions& options = {});

OPFLOW_END_API
