#include <opflow/io/case/case.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/logging.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/io/case/average_section.hpp>
#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/case_scope.hpp>
#include <opflow/io/case/data_section.hpp>
#include <opflow/io/case/equation_section.hpp>
#include <opflow/io/case/gradient_section.hpp>
#include <opflow/io/case/limits.hpp>
#include <opflow/io/case/mesh_section.hpp>
#include <opflow/io/case/output_section.hpp>
#include <opflow/io/case/point_sections.hpp>
#include <opflow/io/case/time_section.hpp>
#include <opflow/io/case/toml.hpp>
#include <opflow/solver/laws/sponge.hpp>

namespace opflow {
namespace {

/// Comes first: a misspelt key is the cause of much that would otherwise be reported as missing.
void check_keys(const Entry& root) {
  root.allow({"mesh", "let", "parameters", "data", "equation", "model", "boundary", "initial", "exact",
              "time", "steady", "eigen", "after_stage", "monitor", "average", "output", "source", "receivers",
              "gradient"});
  root.exclusive("time", "steady");
  for (const char* other : {"time", "steady"}) root.exclusive(other, "eigen");
  if (const Entry* mesh = root.find("mesh")) mesh->allow({"file", "box", "order", "precision", "periodic"});
  check_equation_keys(root);
  if (const Entry* time = root.find("time"))
    time->allow({"stepper", "dt", "cfl", "tolerance", "absolute_tolerance", "steps", "end", "multirate",
                 "implicit", "solve"});
  if (const Entry* output = root.find("output"))
    output->allow(
        {"directory", "every", "fields", "checkpoint_every", "keep_checkpoints", "monitor_every", "surface"});
}

int read_order(const Entry& mesh) {
  const Entry& order = mesh.require("order", "give the polynomial order, as in order = 4");
  return static_cast<int>(order.whole_number(1, ReferenceElement::kMaxOrder));
}

DType read_precision(const Entry& mesh) {
  const Entry* precision = mesh.find("precision");
  if (!precision || precision->string == "float64") return DType::Float64;
  if (precision->string != "float32") precision->mismatch(R"("float64" or "float32")");
  return DType::Float32;
}

void read_field_values(const Entry& root, const Definitions& definitions, TypeChecks& checked,
                       Case::Impl& problem) {
  std::map<std::string, Expr> initial, exact;
  if (const Entry* table = root.find("initial")) initial = checked.field_values(*table);
  if (const Entry* table = root.find("exact")) exact = checked.field_values(*table);
  // These keep the values that are there. A solver must not start from the answer that it is measured by.
  if (takes_no_steps(root))
    for (const auto& field : definitions.fields())
      initial.emplace(field.name, in_shape(0.0, *field.type.shape));
  initial.insert(exact.begin(), exact.end());
  if (const ModelSection* model = definitions.model())
    initial.insert(model->blueprint().auxiliary.begin(), model->blueprint().auxiliary.end());
  for (const auto& [name, type, input] : definitions.fields()) {
    if (!initial.contains(name))
      throw InputError(input.place(), fmt::format("the field '{}' has no initial value", name),
                       fmt::format("add initial.{0} or exact.{0}", name));
    problem.initial.emplace_back(name, checked.as_field(name, initial.at(name)));
    if (exact.contains(name)) problem.exact.emplace_back(name, exact.at(name));
  }
  problem.initial = with_running_means(problem.law, problem.initial);
}

Case::Impl read_case(const std::shared_ptr<const Entry>& keys, const std::filesystem::path& file,
                     const Communicator& ranks) {
  const Entry& root = *keys;
  check_keys(root);
  const Entry& mesh = root.require("mesh", "add a [mesh] table with an order, and a file or a box");
  const auto scope = std::make_shared<CaseScope>(keys, file.parent_path(), ranks);
  Definitions& definitions = scope->definitions();

  ProblemSize size{.order = read_order(mesh), .precision = read_precision(mesh)};
  for (const auto& field : definitions.fields()) size.components += field.type.shape->size();
  size.components = std::max<decltype(size.components)>(size.components, 1);  // A model's wait for the mesh.
  Case::Impl problem{.file = file,
                     .keys = keys,
                     .scope = scope,
                     .mesh = load_mesh(mesh, file.parent_path(), size, ranks),
                     .order = size.order,
                     .precision = size.precision};
  problem.data = read_data(root, file.parent_path(), problem.mesh, definitions);
  definitions.declare_model(problem.mesh.dimension());
  TypeChecks checked(root, definitions, problem.mesh, problem.order, problem.precision);
  for (const Entry& entry : root.members_of("parameters"))
    problem.parameters.emplace(entry.name, entry.number());
  problem.law = read_law(root, problem.mesh, definitions, checked);
  read_field_values(root, definitions, checked, problem);

  if (takes_no_steps(root))
    read_steady(root, problem);
  else
    read_time(root, checked, problem);
  problem.averaging = read_averages(root, definitions, checked);
  read_monitors(root, definitions, checked, problem);
  problem.output = read_output(root, definitions, checked);
  problem.receivers = read_receivers(root, definitions, checked, problem);
  use_names_of_gradient(root, definitions);
  definitions.finish();
  return problem;
}

}  // namespace

Case::Case(Impl impl) : impl_(std::make_shared<const Impl>(std::move(impl))) {}

const Mesh& Case::mesh() const { return impl_->mesh; }
int Case::order() const { return impl_->order; }
DType Case::precision() const { return impl_->precision; }
const Fields& Case::parameters() const { return impl_->parameters; }
const NamedExprs& Case::initial() const { return impl_->initial; }
const NamedExprs& Case::monitors() const { return impl_->monitors; }
const std::optional<std::filesystem::path>& Case::output_directory() const { return impl_->output.directory; }
Expr Case::parse(const std::string& text) const { return impl_->scope->parse(text); }
Operator Case::rates() const { return rates_of_case(impl_->law); }
bool Case::is_steady() const { return impl_->steady.has_value(); }
const Method& Case::method() const { return impl_->method; }
const StepSize& Case::step_size() const { return impl_->step_size; }
const Until& Case::until() const { return impl_->until; }

Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides,
               const Communicator& communicator) {
  const MutedWarnings muted(communicator.rank() != 0);
  Entry root =
      parse_toml(from_root(communicator, [&] { return read_file(file, kMaxCaseBytes); }), file.string());
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  return Case(read_case(std::make_shared<const Entry>(std::move(root)), file, communicator));
}

}  // namespace opflow
