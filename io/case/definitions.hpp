// The names that a case defines, and the expressions that use them.
#pragma once

#include <set>
#include <unordered_map>

#include <opflow/core/expr/parser.hpp>
#include <opflow/io/case/model_section.hpp>

namespace opflow {

/// Expressions depend on `let`s and, through jump() and its kin, on the boundary states, which are
/// expressions in turn. This parses each when it is first needed, and reports cycles.
class Definitions {
 public:
  struct Declared {
    std::string name;
    Type type;
    /// The input that stands for it in expressions.
    Expr input;
  };

  /// Gives table(file, at) in the expression of `owner`.
  using ReadTable = std::function<Expr(const Entry& owner, const std::string& file, const Arg& at)>;

  /// Reads the names of fields, parameters and `let`s. `root` must outlive this.
  Definitions(const Entry& root, ReadTable read_table);

  // These come before any expression is asked for, and in this order.
  void declare_data(const Entry& entry, const Type& type);
  /// The fields and the quantities of the case's model, if it has one.
  void declare_model(int dimension);

  /// It is known only to the expressions that are first asked for later.
  const Declared& declare_average(const Entry& entry, const std::string& name, const Type& type);

  /// Null without one.
  const ModelSection* model() const { return model_ ? &*model_ : nullptr; }
  /// For the model's expressions, with the data of `owner`.
  Filling filling(const Entry& owner);

  const std::vector<Declared>& fields() const { return fields_; }
  const std::vector<Declared>& parameters() const { return parameters_; }
  const std::vector<Declared>& data() const { return data_; }
  const std::vector<Declared>& averages() const { return averages_; }
  /// The field that a key such as flux.u is named after.
  const Declared& field_of(const Entry& entry) const;

  /// The value of a string, a number or an array.
  Expr expression(const Entry& entry);
  Boundaries boundaries();
  /// `e` with the values of the run-time parameters in their places, for checks.
  Expr with_numbers(const Expr& e) const;

  /// Parses the `let`s that nothing uses, refuses a name that seems to set the model's parameter, and warns
  /// of overrides that have no effect.
  void finish();

 private:
  struct Name {
    const Entry* entry;
    std::string_view kind;
    /// Nothing for a `let`.
    std::optional<Expr> input;
    /// Whether `input` is one of the model's expressions, with its blanks.
    bool has_blanks = false;
  };

  void declare_field(const Entry& entry, const std::string& name, Type type);
  void declare(const std::string& name, Name meaning);
  Declared declare_input(const Entry& entry, std::string_view kind, const std::string& name,
                         const Type& type);
  const Name& look_up(const std::string& name, const Place& place);
  std::string advice_on(const std::string& unknown) const;
  void refuse_misplaced_parameters();

  void resolve(const Entry& goal);
  std::vector<const Entry*> attempt(const Entry& entry);
  Expr value_or_placeholder(const Entry& entry);
  Expr build_expression(const Entry& entry);
  Boundaries build_boundaries();
  NamedExprs build_states(const Entry& condition);
  NamedExprs build_transmissive_states(const Entry& condition);
  NamedExprs build_exact_states(const Entry& condition);
  NamedExprs build_model_states(const Recipe& recipe, const Entry& owner);
  Filling filling_so_far(const Entry& owner);

  const Entry& root_;
  ReadTable read_table_;
  /// The table that stands for all boundary states together; null if there is none.
  const Entry* boundary_table_;
  int dimension_ = 0;
  std::optional<ModelSection> model_;
  std::vector<Declared> fields_;
  std::vector<Declared> parameters_;
  std::vector<Declared> data_;
  std::vector<Declared> averages_;
  std::map<std::string, Name> names_;
  std::set<std::string> used_;

  std::unordered_map<const Entry*, Expr> values_;
  Boundaries boundaries_;
  /// What the attempt in progress has asked for in vain.
  std::vector<const Entry*> missing_;
};

}  // namespace opflow
