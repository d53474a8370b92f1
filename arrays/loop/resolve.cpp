// What each name in a kernel's text stands for.
#include <fmt/core.h>

#include <opflow/arrays/loop/callee.hpp>
#include <opflow/arrays/loop/read.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

/// Whether it is sure to be a whole number if its names are.
bool is_index_arithmetic(const Expr& root) {
  using enum Function;
  constexpr std::array kWhole{Negate, Add, Subtract, Multiply, FloorDivide, Modulo, Min, Max};
  return std::ranges::all_of(nodes_of(root), [&](const Expr& e) {
    return e.op() == Op::Input || literal_integer(e) ||
           (e.op() == Op::Pointwise && has(kWhole, e.attribute().as<Function>()));
  });
}

class Resolver {
 public:
  Resolver(Listing& listing, const IndexDomain& domain, Nest& nest)
      : listing_(listing), indices_(domain.indices), nest_(nest) {
    nest.parameters = joined(domain.parameters, listing.parameters);
    for (const Line& line : listing.lines)
      for (const Expr& target : line.targets) note_target(without_sweep(target), line);
    for (const Variable& variable : listing.declared) note_extents(variable);
    for (const Variable& variable : listing.declared) declare(variable);
  }

  /// A name in a subscript, or one that a callee takes for a parameter, is a parameter unless it is a
  /// variable.
  void find_parameters(const Line& line, const Nest* callee) {
    const auto note = [&](const Expr& e) {
      if (!is_index_arithmetic(e)) return;
      for (const std::string& name : integers_in(e))
        if (!has(indices_, name) && !has(assigned_, name) && !nest_.find(name))
          add_names(nest_.parameters, {name});
    };
    for (const auto* list : {&line.targets, &line.values})
      for (const Expr& e : postorder(*list))
        if (is_load(e) || is_slice(e)) std::ranges::for_each(e.operands(), note);
    for (std::size_t i = 0; callee && i < line.values.size(); ++i)
      if (has(callee->parameters, line.keywords[i])) note(line.values[i]);
  }

  void resolve(Line& line) {
    const bool is_call = line.kind == Line::Kind::Call;
    for (auto* list : {&line.values, &line.targets})
      for (Expr& root : *list) {
        // A whole array is written as its name.
        const bool is_whole = is_call && root.op() == Op::Input;
        root = rewritten(root, [&](const Expr& e) {
          if ((is_slice(e) || is_sweep(e)) && !is_call)
            refuse(e.place(), "only a call of a kernel takes a part of an array", "loop over an index here");
          if (e.op() == Op::Input && (has(indices_, name_of(e)) || has(nest_.parameters, name_of(e))))
            return e;
          return e.op() == Op::Input || is_load(e) ? variable_use(e, is_whole) : e;
        });
      }
    for (const Expr& target : line.targets)
      if (target.op() == Op::Index)
        refuse(line.place, "a short vector is assigned as a whole", "write v = [a, b]");
  }

  void finish() {
    for (const Variable& variable : nest_.variables) {
      const std::string& name = variable.name;
      if (variable.memory > code::Memory::Global && (has(assigned_, name) || variable.is_temporary))
        refuse(variable.place, fmt::format("'{}' is read-only, as constant arrays and images are", name),
               "declare it without that word, or write to another array");
      if (variable.is_temporary && !has(assigned_, name) && has(used_, name))
        refuse(variable.place, fmt::format("the temporary '{}' is read but never written", name),
               "assign to it, or make it an argument");
    }
    std::erase_if(nest_.variables, [&](const Variable& variable) {
      if (!variable.is_temporary || has(assigned_, variable.name)) return false;
      log_warning(variable.place,
                  fmt::format("the temporary '{}' is never written, and is dropped", variable.name));
      return true;
    });
  }

 private:
  void note_target(const Expr& target, const Line& line) {
    const std::string& name = name_of(target);
    if (has(indices_, name) || has(nest_.parameters, name))
      refuse(line.place, fmt::format("'{}' belongs to the domain, and cannot be assigned to", name),
             "assign to another name; a bound that depends on data is written as an 'if' within the loop");
    add_names(assigned_, {name});
    if (is_load(target) || line.kind != Line::Kind::Call) ranks_.emplace(name, target.operands().size());
  }

  void note_extents(const Variable& variable) {
    for (const Expr& extent : variable.extents.value_or(std::vector<Expr>{})) {
      const Names names = integers_in(extent);
      const auto varies = [&](const std::string& name) {
        return has(indices_, name) || has(assigned_, name);
      };
      if (!is_index_arithmetic(extent) || std::ranges::any_of(names, varies) ||
          constant_integer(extent).value_or(0) < 0)
        refuse(variable.place,
               fmt::format("an extent of '{}' is not a whole number in the parameters", variable.name),
               "write extents such as [n + 2, 3]");
      add_names(nest_.parameters, names);
    }
  }

  void declare(const Variable& variable) {
    if (!has(nest_.parameters, variable.name)) {
      nest_.variables.push_back(variable);
      nest_.variables.back().is_temporary |= has(listing_.temporaries, variable.name);
      if (variable.extents) ranks_[variable.name] = variable.extents->size();
    } else if (!is_integer(variable.dtype.value_or(DType::Int32)) || variable.extents ||
               variable.is_temporary) {
      refuse(variable.place, fmt::format("'{}' is a parameter, which is a whole number", variable.name),
             "remove the declaration, or use another name");
    }
  }

  /// Constant subscripts beyond a variable's axes pick an entry of its short vector.
  Expr variable_use(const Expr& e, bool is_whole) {
    const std::string& name = name_of(e);
    if (has(indices_, name) || has(nest_.parameters, name))
      refuse(e.place(), fmt::format("'{}' is a whole number, and takes no subscripts", name),
             "rename the array");
    if (!nest_.find(name)) nest_.variables.push_back({name, e.place(), has(listing_.temporaries, name)});
    add_names(used_, {name});
    if (is_whole) return load(name, {}, e.place());
    const auto given = e.operands();
    const std::size_t rank = ranks_.emplace(name, given.size()).first->second;
    const bool may_be_vector = nest_.at(name).entry || has(assigned_, name);
    const auto is_entry = [&](const Expr& s) {
      return may_be_vector && std::in_range<int>(constant_integer(s).value_or(INT64_MAX));
    };
    if (given.size() < rank || !std::ranges::all_of(given.subspan(rank), is_entry))
      refuse(e.place(), fmt::format("'{}' has {} axes, but {} subscripts here", name, rank, given.size()),
             "give it a subscript for each axis");
    Expr value = load(name, {given.begin(), given.begin() + static_cast<std::ptrdiff_t>(rank)}, e.place());
    for (const Expr& entry : given.subspan(rank)) value = value[static_cast<int>(*constant_integer(entry))];
    return value;
  }

  const Listing& listing_;
  const Names& indices_;
  Nest& nest_;
  Names assigned_;
  Names used_;
  std::map<std::string, std::size_t> ranks_;
};

}  // namespace

void resolve_names(Listing& listing, const IndexDomain& domain, const Callees& callees, Nest& nest) {
  Resolver resolver(listing, domain, nest);
  for (Line& line : listing.lines) {
    const Nest* callee = line.kind == Line::Kind::Call ? callees.at(line.callee) : nullptr;
    if (callee) match_arguments(line, *callee);
    resolver.find_parameters(line, callee);
  }
  for (Line& line : listing.lines) resolver.resolve(line);
  resolver.finish();
}

}  // namespace opflow::loop
