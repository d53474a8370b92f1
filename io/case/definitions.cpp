#include <opflow/io/case/definitions.hpp>

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/declaration.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/io/case/limits.hpp>
#include <opflow/solver/laws/extra_fields.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/transmissive.hpp>
#include <opflow/solver/time_averages.hpp>

namespace opflow {
namespace {

using Kind = Entry::Kind;

constexpr std::string_view kFieldsExample =
    R"(name the unknowns under [equation], as in fields = ["p", "u[3]"], or a model, as in model = "euler")";

/// Names that newcomers take to be built in, and what to write in their place.
constexpr auto kExpectedNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"e", "write e^a as exp(a)"},
    {"i", R"(write the imaginary unit as complex(0, 1), and a complex field as "psi: complex128")"},
    {"exact",
     R"(a whole boundary takes boundary.NAME = "exact"; for use in expressions, name the solution under [let])"},
});

Expr named_input(const std::string& name, const Place& place) { return {Op::Input, {}, name, place}; }

/// A text that is just a name has the place of that name's definition. An annotation that asserts nothing
/// gives it the key's place as well, for errors in how the key uses the value.
Expr at_key(const Expr& value, const Entry& entry) {
  const std::string place = to_string(value.place()) + ",";
  return place.starts_with(entry.where() + ",") ? value : annotate({value, entry.place()}, Type());
}

/// A member of equation.fields.
struct Declaration {
  const Entry* entry;
  std::string name;
  Type type;
};

std::vector<Declaration> read_declarations(const Entry& equation) {
  const Entry& fields = equation.require("fields", kFieldsExample);
  if (fields.array().empty()) fields.mismatch("at least one field", kFieldsExample);
  std::vector<Declaration> all;
  for (int components = 0; const Entry& entry : fields.array()) {
    const auto [name, type] = parse_declaration(entry.text(), entry.place());
    if (is_boundary_key(name))
      entry.fail(fmt::format("'{}' is a key of boundary tables", name), "rename the field");
    components += type.shape->size();
    if (components > kMaxComponents)
      entry.fail(fmt::format("the fields have more than {} components in all", kMaxComponents), "use fewer");
    all.push_back({&entry, name, type});
  }
  return all;
}

/// Beside a model, only these may have a flux.
std::vector<ExtraField> as_extra_fields(const std::vector<Declaration>& added, const Entry& equation) {
  for (const Entry& flux : equation.members_of("flux"))
    if (std::ranges::count(added, flux.name, &Declaration::name) == 0)
      flux.fail(fmt::format("the model has its own fluxes, and '{}' is none of equation.fields", flux.name),
                "list a field that you add there; to change the model's terms, use rhs or viscous_flux");
  const auto gives = [&](const char* key, const std::string& name) {
    return equation.find(key) && equation.find(key)->find(name);
  };
  return mapped(added, [&](const Declaration& field) {
    return ExtraField{field.name, *field.type.shape,
                      gives("flux", field.name) || gives("two_point_flux", field.name), field.entry->place()};
  });
}

/// A file's values take the precision of the run.
Type without_dtype(Type type) {
  type.dtype.reset();
  return type;
}

/// An entry, and those it still waits for.
struct Waiting {
  const Entry* entry;
  std::vector<const Entry*> needs;
};

/// `path` leads through `repeated` to an entry that needs it again.
[[noreturn]] void report_cycle(std::span<const Waiting> path, const Entry* repeated,
                               const Entry* boundaries) {
  constexpr std::size_t kShownAtEachEnd = 8;
  const std::span cycle(std::ranges::find(path, repeated, &Waiting::entry), path.end());
  const auto label = [&](const Entry* entry) {
    return entry == boundaries ? "the boundary states" : entry->key;
  };
  std::string chain;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    if (i < kShownAtEachEnd || i + kShownAtEachEnd >= cycle.size())
      chain += label(cycle[i].entry) + " -> ";
    else if (i == kShownAtEachEnd)
      chain += "... -> ";
  }
  const bool through_boundaries = std::ranges::count(cycle, boundaries, &Waiting::entry) > 0;
  (repeated == boundaries ? cycle[1].entry : repeated)
      ->fail("the definitions form a cycle: " + chain + label(repeated),
             through_boundaries
                 ? "exterior, jump and avg use the boundary states, so a state cannot use them; "
                   "write it with the interior values, which are the bare fields"
                 : "define one of them without the others");
}

}  // namespace

Definitions::Definitions(const Entry& root, ReadTable read_table)
    : root_(root), read_table_(std::move(read_table)), boundary_table_(root.find("boundary")) {
  const Entry& equation = root.require("equation", kFieldsExample);
  if (!equation.find("model"))
    for (const auto& [entry, name, type] : read_declarations(equation)) declare_field(*entry, name, type);
  for (const Entry& entry : root.members_of("parameters"))
    parameters_.push_back(declare_input(entry, "parameter", entry.name, Type(Domain::scalar(), Shape{})));
  for (const Entry& entry : root.members_of("let")) declare(entry.name, {&entry, "let", std::nullopt});
}

void Definitions::declare_field(const Entry& entry, const std::string& name, Type type) {
  type.domain = Domain::volume();
  fields_.push_back(declare_input(entry, "field", name, type));
}

void Definitions::declare_model(int dimension) {
  dimension_ = dimension;
  const Entry& equation = *root_.find("equation");
  if (!equation.find("model")) return;
  const std::vector<Declaration> added =
      equation.find("fields") ? read_declarations(equation) : std::vector<Declaration>();
  const ModelSection& model = model_.emplace(root_, dimension, as_extra_fields(added, equation));
  for (const auto& [name, shape] : model.blueprint().fields()) {
    if (is_extra(model.blueprint().law, name)) continue;
    if (names_.contains(name))
      names_.at(name).entry->fail(fmt::format("'{}' is a field of the model", name), "choose another name");
    declare_field(model.entry(), name, shape);
  }
  for (const auto& [entry, name, type] : added) declare_field(*entry, name, type);
  // The case's own names hide these, so that a new parameter or quantity breaks no case.
  for (const auto& [name, e] : model.blueprint().quantities)
    names_.emplace(name, Name{&model.entry(), "quantity of the model", e, /*has_blanks=*/true});
}

Filling Definitions::filling(const Entry& owner) {
  return model_->filling(
      owner, [this](const Entry& entry) { return expression(entry); }, [this] { return boundaries(); });
}

Filling Definitions::filling_so_far(const Entry& owner) {
  return model_->filling(owner,
                         [this](const Entry& entry) { return at_key(value_or_placeholder(entry), entry); });
}

void Definitions::declare_data(const Entry& entry, const Type& type) {
  data_.push_back(declare_input(entry, "data field", entry.name, without_dtype(type)));
  data_.back().type = type;
}

const Definitions::Declared& Definitions::declare_average(const Entry& entry, const std::string& name,
                                                          const Type& type) {
  return averages_.emplace_back(declare_input(entry, "time average", name, type));
}

void Definitions::declare(const std::string& name, Name meaning) {
  const Entry& entry = *meaning.entry;
  check_name(name, entry.place());
  const auto [earlier, added] = names_.emplace(name, std::move(meaning));
  if (!added)
    entry.fail(
        fmt::format("'{}' is already a {} ({})", name, earlier->second.kind, earlier->second.entry->where()),
        "rename one of them");
}

Definitions::Declared Definitions::declare_input(const Entry& entry, std::string_view kind,
                                                 const std::string& name, const Type& type) {
  const Expr input = annotate({named_input(name, entry.place()), entry.place()}, type);
  declare(name, {&entry, kind, input});
  return {name, type, input};
}

const Definitions::Declared& Definitions::field_of(const Entry& entry) const {
  const auto found = std::ranges::find(fields_, entry.name, &Declared::name);
  if (found != fields_.end()) return *found;
  entry.fail(
      fmt::format("'{}' is not one of {}", entry.name, model_ ? "the model's fields" : "equation.fields"),
      suggest(entry.name, names_of(fields_, &Declared::name)));
}

const Definitions::Name& Definitions::look_up(const std::string& name, const Place& place) {
  used_.insert(name);
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  // With names left unresolved this attempt will be repeated, and its error is not worth the search.
  if (!missing_.empty()) throw InputError(place, "unknown name");
  if (name.size() > kMaxKeyBytes)
    throw InputError(place, fmt::format("a name has more than {} bytes", kMaxKeyBytes),
                     "look for missing operators");
  throw InputError(place, fmt::format("unknown name '{}'", name), advice_on(name));
}

std::string Definitions::advice_on(const std::string& unknown) const {
  std::vector<std::string> known = names_of(names_);
  known.insert(known.end(), {"x", "y", "z", "t", "n", "pi"});
  if (unknown.starts_with(mean_name("")) && root_.find("average") && averages_.empty())
    return "only monitors and output can use a time average";
  for (const auto& [name, advice] : kExpectedNames)
    if (unknown == name) return fmt::format("{}; otherwise, {}", advice, suggest(unknown, known));
  return suggest(unknown, known);
}

Expr Definitions::expression(const Entry& entry) {
  resolve(entry);
  return at_key(values_.at(&entry), entry);
}

Boundaries Definitions::boundaries() {
  if (boundary_table_) resolve(*boundary_table_);
  return boundaries_;
}

Expr Definitions::with_numbers(const Expr& e) const {
  std::map<std::string, Expr> numbers;
  for (const Entry& entry : root_.members_of("parameters")) numbers.emplace(entry.name, entry.number());
  return substitute({{"", e}}, numbers).front().second;
}

void Definitions::finish() {
  for (const Entry& entry : root_.members_of("let")) resolve(entry);
  if (model_) refuse_misplaced_parameters();
  const std::vector<std::string> used(used_.begin(), used_.end());
  for (const auto& [name, meaning] : names_)
    if (meaning.kind != "field" && meaning.kind != "time average" && !meaning.has_blanks &&
        meaning.entry->is_override() && !used_.contains(name))
      log_warning(meaning.entry->where(), "no expression uses this name", suggest(name, used));
}

// Whoever defines one of these names most likely means to set the model's parameter.
void Definitions::refuse_misplaced_parameters() {
  for (const Blank& blank : model_->blueprint().parameters()) {
    const Name& meaning = names_.at(blank.name);
    if (meaning.has_blanks || model_->parameter(blank.name)) continue;
    const Expr value = with_numbers(meaning.input ? *meaning.input : expression(*meaning.entry));
    if (constant_value(value) && constant_value(value) == constant_value(*blank.fallback)) continue;
    std::string hint =
        fmt::format(R"(add model.{0} = "{0}" to set it; otherwise choose another name)", blank.name);
    if (!contains(*blank.fallback, Op::Input))
      hint += fmt::format(", or add model.{} = {}", blank.name, abbreviate(*blank.fallback));
    meaning.entry->fail(fmt::format("the model has a '{}' of its own, which this does not set", blank.name),
                        hint);
  }
}

// A depth-first search with a stack of its own, since a chain of `let`s may be of any length.
void Definitions::resolve(const Entry& goal) {
  std::vector<Waiting> path{{&goal, {}}};
  std::unordered_set<const Entry*> on_path{&goal};
  while (!path.empty()) {
    auto& [entry, needs] = path.back();
    if (values_.contains(entry)) {
      on_path.erase(entry);
      path.pop_back();
    } else if (needs.empty()) {
      needs = attempt(*entry);
    } else {
      const Entry* next = needs.back();
      needs.pop_back();
      if (!on_path.insert(next).second) report_cycle(path, next, boundary_table_);
      path.push_back({next, {}});
    }
  }
}

// Either records the entry's value, or returns what has to be resolved first, last to first.
std::vector<const Entry*> Definitions::attempt(const Entry& entry) {
  try {
    if (&entry == boundary_table_) boundaries_ = build_boundaries();
    const Expr value = &entry == boundary_table_ ? boundaries_.expr() : build_expression(entry);
    if (missing_.empty()) values_.emplace(&entry, value);
  } catch (const InputError&) {
    if (missing_.empty()) throw;  // Otherwise a placeholder may be to blame, as in identity(d).
  }
  std::ranges::reverse(missing_);
  return std::exchange(missing_, {});
}

Expr Definitions::value_or_placeholder(const Entry& entry) {
  if (const auto found = values_.find(&entry); found != values_.end()) return found->second;
  missing_.push_back(&entry);
  return named_input(entry.key, {});
}

Expr Definitions::build_expression(const Entry& entry) {
  if (entry.kind == Kind::Integer) return {Op::Literal, {}, entry.integer, entry.place()};
  if (entry.kind == Kind::Real) return {Op::Literal, {}, entry.real, entry.place()};
  if (entry.kind == Kind::Array && !entry.children.empty()) {
    std::vector<Expr> items;
    items.reserve(entry.children.size());
    for (const Entry& item : entry.children) items.push_back(build_expression(item));
    return {Op::Stack, std::move(items), {}, entry.place()};
  }
  if (entry.kind != Kind::Text)
    entry.mismatch("an expression", "give a string, a number or an array of them");

  const auto lookup = [this](const std::string& name, const Place& place) {
    const Name& meaning = look_up(name, place);
    if (meaning.has_blanks) return model_->blueprint().fill(*meaning.input, filling_so_far(*meaning.entry));
    return meaning.input ? *meaning.input : value_or_placeholder(*meaning.entry);
  };
  const auto conditions = [this] {
    if (boundary_table_) value_or_placeholder(*boundary_table_);
    return boundaries_;
  };
  return parse(entry.string, {lookup, conditions, std::bind_front(read_table_, std::cref(entry))},
               entry.place());
}

Boundaries Definitions::build_boundaries() {
  std::vector<Boundaries::Condition> conditions;
  for (const Entry& entry : boundary_table_->table())
    conditions.emplace_back(entry.name, build_states(entry), entry.place());
  return Boundaries(conditions);
}

NamedExprs Definitions::build_states(const Entry& condition) {
  if (const Recipe* recipe = model_ ? model_->condition(condition) : nullptr)
    return build_model_states(*recipe, condition);
  const bool has_type = condition.kind == Kind::Table && condition.find("type") &&
                        std::ranges::count(fields_, "type", &Declared::name) == 0;
  if (has_type) {
    for (const Entry& member : condition.children)
      if (member.name != "type" && !is_boundary_key(member.name))
        member.fail("a condition with this type takes no states", "remove this key, or the type");
  } else if (condition.kind == Kind::Table) {
    NamedExprs states;
    for (const Entry& state : condition.children)
      if (!is_boundary_key(state.name))
        states.emplace_back(field_of(state).name, at_key(value_or_placeholder(state), state));
    return states;
  }
  const Entry& type = has_type ? *condition.find("type") : condition;
  if (type.kind == Kind::Text && type.string == "transmissive") return build_transmissive_states(condition);
  if (type.kind != Kind::Text || type.string != "exact")
    type.mismatch(R"(a table of exterior states, "exact" or "transmissive")",
                  fmt::format("write {0} = \"exact\", or {0}.{1} = \"...\" for each field to set",
                              condition.key, fields_.front().name));
  return build_exact_states(condition);
}

NamedExprs Definitions::build_transmissive_states(const Entry& condition) {
  const Entry& equation = *root_.find("equation");
  ConservationLaw law;
  for (const Declared& field : fields_) law.fields.push_back(field.input);
  if (const Entry* speed = equation.find("wave_speed"))
    law.wave_speed = at_key(value_or_placeholder(*speed), *speed);
  if (const Entry* positive = equation.find("positive"))
    for (const Entry& entry : positive->children)
      law.positive.push_back(at_key(value_or_placeholder(entry), entry));
  const PlaceScope scope(condition.place());
  return transmissive(law, dimension_);
}

NamedExprs Definitions::build_model_states(const Recipe& recipe, const Entry& owner) {
  NamedExprs states;
  for (const auto& [name, state] : recipe.states)
    states.emplace_back(name, model_->blueprint().fill(state, filling_so_far(owner)));
  return states;
}

NamedExprs Definitions::build_exact_states(const Entry& condition) {
  const Entry* exact = root_.find("exact");
  if (model_ && exact && model_->is_primitive(*exact))
    return build_model_states(model_->blueprint().primitive, *exact);
  NamedExprs states;
  for (const Declared& field : fields_) {
    const Entry* state = exact ? exact->find(field.name) : nullptr;
    if (!state && model_ && model_->blueprint().auxiliary.contains(field.name)) continue;
    if (!state)
      condition.fail(fmt::format("\"exact\" needs 'exact.{}', which is missing", field.name),
                     "add it, or give this boundary a table of exterior states");
    states.emplace_back(field.name, at_key(value_or_placeholder(*state), *state));
  }
  return states;
}

}  // namespace opflow
