#include <opflow/backends/opencl/reductions.hpp>

namespace opflow::opencl {

using code::Term;

Term reduce_group(code::Builder& code, Function f, const Term& value) {
  Term own = code::lane(value, 0);
  for (int i = 1; i < value->type.width; ++i)
    own = code.let("v", code::apply(f, {own, code::lane(value, i)}));
  if (code.group_size() == 1) return own;

  const Term tree = code.array("tree", own->type, code.group_size(), code::Memory::Local),
             item = code::local_id();
  code.assign(tree[item], own);
  for (int half = code.group_size() / 2; half > 0; half /= 2) {
    code.barrier();
    code.when(item < half, [&] { code.assign(tree[item], code::apply(f, {tree[item], tree[item + half]})); });
  }
  return tree[0];
}

code::Procedure finish_reduction(Function f, DType dtype, int group_size) {
  code::Builder code(group_size);
  const Term partials = code.parameter("partials", {dtype, 1, code::Memory::GlobalReadOnly});
  const Term count = code.parameter("count", {}), components = code.parameter("components", {});
  const Term output = code.parameter("out", {dtype, 1, code::Memory::Global});

  const Term total = code.variable("total", code::literal(kernel::neutral(f, dtype), {dtype}));
  code.loop("i", code::local_id(), count, group_size, [&](const Term& i) {
    code.assign(
        total,
        code::apply(f, {total, partials[code::convert(i, {DType::Int64}) * components + code::group_id()]}));
  });
  const Term result = reduce_group(code, f, total);
  code.when(code::local_id() < 1, [&] { code.assign(output[code::group_id()], result); });
  return code.finish();
}

}  // namespace opflow::opencl
