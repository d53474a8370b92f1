#include <opflow/io/case/complex_model.hpp>

#include <algorithm>

#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/io/case/limits.hpp>
#include <opflow/solver/laws/extra_fields.hpp>

namespace opflow {
namespace {

/// Looks at all below `entry`, but for what is given to an extra field.
bool has_complex_value(const Entry& entry, Definitions& definitions, const TypeContext& context) try {
  if (is_extra(definitions.model()->blueprint().law, entry.name)) return false;
  if (entry.kind != Entry::Kind::Text)
    return std::ranges::any_of(
        entry.children, [&](const Entry& member) { return has_complex_value(member, definitions, context); });
  const Expr value = definitions.expression(entry), on_faces = interior(value);
  return std::ssize(postorder({&value, 1})) <= kMaxOperations &&
         is_complex(*infer_types({{"value", on_faces}}, context).at(value).type.dtype);
} catch (const InputError&) {
  return false;  // It is a name, such as a condition's, or a mistake that its own key's check will report.
}

bool is_complex_condition(const Recipe& condition) {
  return std::ranges::any_of(condition.viscous_flux, [](const auto& flux) {
    return contains(flux.second, [](const Expr& e) { return applies(e, Function::Complex); });
  });
}

}  // namespace

bool is_complex_model(const Entry& root, Definitions& definitions, const TypeContext& context) {
  const ModelSection* model = definitions.model();
  if (!model || model->blueprint().law.wave_speed) return false;
  for (const Entry& boundary : root.members_of("boundary"))
    if (const Recipe* condition = model->condition(boundary); condition && is_complex_condition(*condition))
      return true;
  const Entry& equation = *root.find("equation");
  return std::ranges::any_of(
      std::array{root.find("model"), root.find("boundary"), root.find("initial"), root.find("exact"),
                 equation.find("rhs"), equation.find("viscous_flux")},
      [&](const Entry* table) { return table && has_complex_value(*table, definitions, context); });
}

}  // namespace opflow
