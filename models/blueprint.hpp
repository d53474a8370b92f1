// A model before its values are known. Blanks stand for its parameters and for the data of its boundary
// conditions, and exterior(), jump() and avg() are written without boundary states.
#pragma once

#include <unordered_map>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// What a user has written for one name.
struct Setting {
  /// Counts only for an option.
  std::string text;
  Place place = current_place();
};
using Settings = std::map<std::string, Setting>;

/// A boundary condition, or a kind of point source. Its tables are keyed by field.
struct Recipe {
  ConservationLaw::Table states;
  ConservationLaw::Table flux;
  /// Applies to the fields that turn out to have a viscous flux, which a user may add.
  ConservationLaw::Table viscous_flux;
  /// For a condition that suits only some flows: what to use where waves enter that it has no data for.
  std::string remedy;
};

/// What the equation needs of a value to make sense.
enum class Demand : std::uint8_t { None, NotNegative, Positive, AboveOne };

struct Blank {
  std::string name;
  Shape shape;
  /// Without it a value is required.
  std::optional<Expr> fallback;
  Demand demand = Demand::None;
  bool is_parameter = false;
  Expr input;
};

/// The values for the blanks, asked for only as an expression needs them.
struct Filling {
  /// Nothing leaves the blank its fallback.
  std::function<std::optional<Expr>(const Blank&)> value;
  std::function<Boundaries()> boundaries;
  /// Where errors in the model's own expressions point.
  Place place;
};

/// Its errors point at a setting, or else at the current place.
class Blueprint {
 public:
  /// Runs the template of that name. Throws an InputError for an unknown or a missing setting.
  Blueprint(std::string name, int dimension, Settings settings);

  // For templates.

  int dimension() const { return dimension_; }
  void require_dimension(int least, int most) const;
  /// The shape of a vector in space.
  Shape vector() const { return dimension_ == 1 ? Shape{} : Shape{dimension_}; }
  Expr field(const std::string& name, const Shape& shape = {});
  Expr parameter(const std::string& name, const Shape& shape = {}, std::optional<Expr> fallback = {},
                 Demand demand = Demand::None);
  /// A value that comes with a boundary condition or a source, or a primitive variable.
  Expr datum(const std::string& name, const Shape& shape = {}, std::optional<Expr> fallback = {},
             Demand demand = Demand::None);
  using Filled = std::span<const Expr>;
  /// For what depends on the form of the formulas that fill the blanks. It stands for `finish` of the filled
  /// operands.
  Expr deferred(std::vector<Expr> operands, std::function<Expr(Filled)> finish);
  /// The derivative by t of the formula that will fill a blank.
  Expr rate_of(const Expr& blank);
  /// The first choice is the default.
  std::string option(const std::string& name, const std::vector<std::string>& choices);
  /// Declares the option `volume_flux`. Unless that is "central", the law takes this entropy-conservative
  /// flux where the mesh has lines, and is over-integrated elsewhere. Returns whether it does.
  bool offer_two_point_flux(ConservationLaw::Table flux);
  bool is_set(const std::string& name) const { return settings_.contains(name); }
  /// Like is_set(), for a parameter that the template declares only if so. Otherwise its name stays free for
  /// the user's own.
  bool offer(const std::string& name);
  /// A normal flux of zero for each field.
  ConservationLaw::Table no_flux() const;
  /// Every model that has a wave speed gets this condition, unless its template has a better one.
  Recipe transmissive_condition() const;

  ConservationLaw law;
  std::map<std::string, Recipe> conditions;
  /// By condition: why the settings rule it out, and what to do.
  std::map<std::string, std::pair<std::string, std::string>> refusals;
  /// By key, which is also the name of the one datum. The `states` multiply a Dirac delta in the rates.
  std::map<std::string, Recipe> sources;
  /// The fields in terms of data, if there are handier variables to give a state in.
  Recipe primitive;
  /// The initial values of auxiliary fields, which users need not know of.
  ConservationLaw::Table auxiliary;
  /// The parameters, and what the template derives from the fields.
  ConservationLaw::Table quantities;

  // For those who fill one in.

  const std::string& name() const { return name_; }
  const std::vector<std::pair<std::string, Shape>>& fields() const { return fields_; }
  std::vector<Blank> parameters() const;
  std::vector<Blank> data_of(const Recipe& recipe) const;

  /// Throws an InputError unless there is such a condition, and `data` are what it takes.
  const Recipe& condition(const std::string& type, const Settings& data) const;
  /// Whether `values` name primitive variables rather than fields. If so, they must be complete.
  bool is_primitive(const Settings& values) const;

  Expr fill(const Expr& e, const Filling& filling) const;
  Recipe fill(const Recipe& recipe, const Filling& filling) const;
  ConservationLaw filled_law(const Filling& filling) const;

 private:
  struct Deferred {
    std::vector<Expr> operands;
    std::function<Expr(Filled)> finish;
  };

  Expr add_blank(Blank blank);
  Expr fill_blank(const Blank& blank, const Filling& filling) const;
  /// The nodes below the roots, also through deferred ones, with operands first.
  std::vector<Expr> nodes_of(std::span<const Expr> roots) const;
  ConservationLaw::Table fill(const ConservationLaw::Table& table, const Filling& filling) const;

  std::string name_;
  int dimension_;
  Settings settings_;

  std::vector<std::pair<std::string, Shape>> fields_;
  std::vector<Blank> blanks_;
  /// By the input that stands for each.
  std::unordered_map<Expr, Deferred> deferred_;
  std::vector<std::string> options_;
};

/// Asserts a shape. A scalar fills every component.
Expr in_shape(const Expr& value, const Shape& shape);

/// Adds a user's terms to those of a filled law. The law has its boundaries and its wave speed, and
/// add_boundary_fluxes() comes later.
void add_terms(ConservationLaw& law, const ConservationLaw::Table& rhs,
               const ConservationLaw::Table& viscous_flux);

/// Gives `law` the fluxes of a filled condition, where it has none for that boundary and field.
void add_boundary_fluxes(ConservationLaw& law, const std::string& boundary, const Recipe& condition);

}  // namespace opflow
