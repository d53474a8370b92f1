// A device takes only so many arguments, and OpenCL 1.2 has no tables of pointers. So further numbers come in
// a table, and further buffers as copies within one bundle, at offsets that the table holds.
#include <algorithm>
#include <numeric>

#include <opflow/backends/opencl/fitting.hpp>
#include <opflow/core/base/mapped.hpp>

namespace opflow::opencl {
namespace {

/// What packing a parameter adds to each launch, least first.
enum class PackingCost : std::uint8_t { Nothing, OneCopy, TwoCopies, Impossible };

PackingCost packing_cost(const code::Term& parameter) {
  const std::optional<code::Memory> memory = parameter->type.pointer;
  if (!memory) return PackingCost::Nothing;
  if (memory == code::Memory::GlobalReadOnly) return PackingCost::OneCopy;
  return memory == code::Memory::Global ? PackingCost::TwoCopies : PackingCost::Impossible;
}

ArgumentPacking choose_packing(const code::Procedure& procedure, std::size_t limit) {
  constexpr std::size_t kTableAndBundle = 2;
  std::vector<std::size_t> all(procedure.parameters.size());
  std::iota(all.begin(), all.end(), 0);
  if (all.size() <= limit) return {all};

  const auto cost = [&](std::size_t i) { return packing_cost(procedure.parameters[i]); };
  std::ranges::stable_sort(all, {}, cost);
  const auto possible = std::ranges::find(all, PackingCost::Impossible, cost);
  auto end = std::min(all.end() - static_cast<std::ptrdiff_t>(limit - kTableAndBundle), possible);
  // Pointers into one buffer must share its copy, if that is copied back or one reads what another writes.
  const PackingCost clashing = procedure.may_alias ? PackingCost::OneCopy : PackingCost::TwoCopies;
  if (end != all.begin() && cost(end[-1]) >= clashing) end = possible;
  return {{end, all.end()}, {all.begin(), end}};
}

}  // namespace

ArgumentPacking pack_arguments(code::Procedure& procedure, std::size_t limit) {
  using code::Memory, code::Term;
  ArgumentPacking packing = choose_packing(procedure, limit);
  if (packing.packed.empty()) return packing;

  const Term table = name_term("packed_table", {DType::Int64, 1, Memory::GlobalReadOnly});
  const Term bundle = name_term("packed_bundle", {DType::UInt8, 1, Memory::Global});
  std::vector<code::Statement> unpacking;
  for (int entry = 0; const std::size_t i : packing.packed) {
    const Term& name = procedure.parameters[i];
    const auto [dtype, width, pointer] = name->type;
    const Term value = pointer ? reinterpret(bundle + table[entry], name->type)
                               : reinterpret(table + entry, {dtype, width, Memory::GlobalReadOnly})[0];
    unpacking.push_back({code::Statement::Kind::Let, {name, value}});
    ++entry;
  }
  procedure.body.insert(procedure.body.begin(), unpacking.begin(), unpacking.end());

  procedure.parameters = mapped(packing.direct, [&](std::size_t i) { return procedure.parameters[i]; });
  procedure.parameters.insert(procedure.parameters.end(), {table, bundle});
  return packing;
}

}  // namespace opflow::opencl
