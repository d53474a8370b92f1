#include <opflow/core/kernel/reductions.hpp>

namespace opflow::code {

Term GroupReducer::operator()(Function f, const Term& value) {
  Term own = lane(value, 0);
  for (int i = 1; i < value->type.width; ++i) own = code_.let("v", apply(f, {own, lane(value, i)}));
  if (code_.group_size() == 1) return own;

  const DType dtype = own->type.dtype;
  if (trees_.contains(dtype))
    code_.barrier();
  else
    trees_.emplace(dtype, code_.array("tree", own->type, code_.group_size(), Memory::Local));
  const Term &tree = trees_.at(dtype), item = local_id();
  code_.assign(tree[item], own);
  for (int half = code_.group_size() / 2; half > 0; half /= 2) {
    code_.barrier();
    code_.when(item < half, [&] { code_.assign(tree[item], apply(f, {tree[item], tree[item + half]})); });
  }
  return tree[0];
}

Procedure finish_reduction(Function f, DType dtype, int group_size) {
  Builder code(group_size);
  const Term partials = code.parameter("partials", {dtype, 1, Memory::GlobalReadOnly});
  const Term count = code.parameter("count", {}), components = code.parameter("components", {});
  const Term output = code.parameter("out", {dtype, 1, Memory::Global});

  const Term total = code.variable("total", literal(kernel::neutral(f, dtype), {dtype}));
  code.loop("i", local_id(), count, group_size, [&](const Term& i) {
    code.assign(total, apply(f, {total, partials[convert(i, {DType::Int64}) * components + group_id()]}));
  });
  const Term result = GroupReducer(code)(f, total);
  code.when(local_id() < 1, [&] { code.assign(output[group_id()], result); });
  return code.finish();
}

}  // namespace opflow::code
