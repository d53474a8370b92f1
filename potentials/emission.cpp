#include <opflow/potentials/emission.hpp>

#include <opflow/core/kernel/mapping_choice.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow::potentials {

int size_in_reals(const Type& type) { return type.shape->size() * parts_of(*type.dtype); }

std::string argument_name(int argument) { return numbered("argument", argument); }
Expr argument_input(int argument) { return input(argument_name(argument)); }

InputTypes argument_types(std::span<const PlainArray> arguments) {
  InputTypes types;
  for (int i = 0; i < std::ssize(arguments); ++i)
    types[argument_name(i)] = {*arguments[i].type.dtype, *arguments[i].type.shape};
  return types;
}

Kernel kernel_of(const std::optional<int>& wave_number) {
  return wave_number ? helmholtz(argument_input(*wave_number)) : laplace;
}

Expr direct_term(const Kernel& kernel, const PotentialKind& kind) {
  return point_source(kernel, kind, argument_input(kTargets) - argument_input(kSources),
                      argument_input(kNormals), argument_input(kCores));
}

Spread::Spread(const DeviceTraits& traits, int team_on_gpu)
    : team(wants_tiles(traits) ? std::min(team_on_gpu, traits.max_group_size) : 1),
      width(wants_tiles(traits) ? 1 : std::max(traits.vector_bytes / 8, 1)) {}

Term real_array(code::Builder& code, const std::string& hint, code::Memory memory) {
  return code.parameter(hint, {DType::Float64, 1, memory});
}

Term index_array(code::Builder& code, const std::string& hint) {
  return code.parameter(hint, {DType::Int32, 1, code::Memory::GlobalReadOnly});
}

Reals reals_at(const Term& array, const Term& place, int size) {
  Reals reals;
  for (int i = 0; i < size; ++i) reals.push_back(array[place * size + i]);
  return reals;
}

Arrays::Arrays(code::Builder& code, std::span<const PlainArray> arrays, code::Memory memory) {
  for (const PlainArray& array : arrays) {
    pointers_.push_back(real_array(code, memory == code::Memory::Global ? "result" : "argument", memory));
    sizes_.push_back(size_in_reals(array.type));
  }
}

Sums::Sums(code::Builder& code, const std::vector<Expr>& formulas, InputTypes inputs, int width)
    : code_(code), width_(width) {
  NamedExprs terms;
  for (const Expr& formula : formulas) terms.emplace_back(numbered("sum", terms.size()), formula);
  // The addition is part of the function, so that it can fuse with the last product.
  const std::map<std::string, Type> types = inline_types(terms, inputs);
  for (auto& [name, term] : terms) {
    term = input(name) + term;
    inputs[name] = types.at(name);
    for (int i = 0; i < size_in_reals(types.at(name)); ++i)
      variables_[name].push_back(code.variable("sum", code::literal({}, {DType::Float64, width})));
  }
  update_.emplace(terms, inputs);
}

void Sums::add(InlineFunction::Terms inputs) const {
  inputs.insert(variables_.begin(), variables_.end());
  for (const auto& [name, updated] : (*update_)(code_, inputs, width_))
    for (std::size_t i = 0; i < updated.size(); ++i) code_.assign(variables_.at(name)[i], updated[i]);
}

const Reals& Sums::operator[](std::size_t i) const { return variables_.at(numbered("sum", i)); }

void pass(std::vector<Loaded::Argument>& arguments, std::span<const Buffer* const> buffers) {
  for (const Buffer* buffer : buffers) arguments.push_back({buffer});
}

}  // namespace opflow::potentials
