// An expression over a log's quantities and constants, in the pointwise part of the operator language.
#pragma once

#include <opflow/core/expr/evaluator.hpp>
#include <opflow/io/log/log_reader.hpp>

namespace opflow {

/// A quantity, and how its ranks give one value.
struct Term {
  enum class Over : std::uint8_t { Unsaid, Min, Max, Average, Median, Sum, Norm2, Local, Rank };

  std::string quantity;
  Over over = Over::Unsaid;
  /// For Over::Rank.
  std::int64_t rank = 0;
  Place place;
};

class Query {
 public:
  /// Throws an InputError that gives the column. A quantity hides a constant of its name.
  Query(const std::string& text, const std::vector<Quantity>& quantities, const LogConstants& constants);

  const std::string& description() const { return description_; }
  /// Empty if unknown.
  const std::string& unit() const { return unit_; }
  const std::vector<Term>& terms() const { return terms_; }

  /// The value, given one for each term. Nothing if it depends on a division by zero.
  std::optional<double> operator()(std::span<const double> terms);

 private:
  friend class QueryCompiler;

  struct Operation {
    Expr node;
    std::size_t slot;
    std::vector<std::size_t> operands;
  };

  std::optional<Number> apply(const Operation& operation) const;

  std::string description_;
  std::string unit_;
  std::vector<Term> terms_;
  /// Values are in slots, of which the last is the result. These say which term or operation fills which.
  std::vector<Number> slots_;
  std::vector<std::size_t> term_slots_;
  std::vector<Operation> operations_;
};

}  // namespace opflow
