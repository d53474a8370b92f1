#pragma once

#include <set>

#include <opflow/solver/routine.hpp>

namespace opflow {

/// A costly part of a routine, such as one evaluation of the rates, and the stored vector that it acts on.
struct StageValue {
  Expr value;
  Expr argument;
};

/// The adjoint of a routine. It cuts the routine at its stages, and at the vectors stored between them. So
/// each stage is differentiated at a saved vector and is not computed again, and its adjoint fuses with the
/// method's sums as the stage itself does.
class Pullback {
 public:
  /// `arguments` are those of a Routine with these results, and `variables` those of them that vary. Outside
  /// the `stages`, if there are any, the results must be linear in the stored vectors.
  Pullback(const NamedExprs& results, Discretization dg, Fields arguments,
           const std::vector<std::string>& variables, const std::vector<StageValue>& stages = {});

  /// The values that the forward run must save, by the names under which they are to be given here.
  const NamedExprs& saved() const { return saved_; }
  /// As Reversible::reverse(). It compiles a program for each set of cotangents and sums that it meets.
  void operator()(Fields values, const Fields& cotangents, Fields& sums);

 private:
  /// The value of one cut or result, from the cuts before it.
  struct Piece {
    std::string name;
    Expr formula;
    /// The variables and cuts among its inputs.
    std::vector<std::string> reads;
    bool is_stage = false;
    bool is_stored = false;
  };
  struct Compiled {
    Routine routine;
    std::vector<std::string> variables;
  };

  void add_piece(Piece piece);
  Compiled compile(const Fields& seeds) const;

  Discretization dg_;
  /// With placeholders for the cuts.
  Fields arguments_;
  std::vector<std::string> variables_;
  std::set<std::string> varying_;
  std::vector<Piece> pieces_;
  NamedExprs saved_;
  std::map<std::vector<std::string>, Compiled> compiled_;
};

}  // namespace opflow
