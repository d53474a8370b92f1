#include <opflow/solver/sparse/device_algebra.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/field_impl.hpp>

namespace opflow {
namespace {

/// A procedure with a work-item for each entry of its result. The first two parameters are their number and
/// the result.
class EntryWriter {
 public:
  EntryWriter(DType dtype, int group_size)
      : code(group_size),
        dtype_(dtype),
        count_(code.parameter("count", {DType::Int32})),
        result_(code.parameter("result", {dtype, 1, code::Memory::Global})) {}

  code::Term reals(const std::string& name) {
    return code.parameter(name, {dtype_, 1, code::Memory::Global});
  }
  code::Term indices(const std::string& name) {
    return code.parameter(name, {DType::Int32, 1, code::Memory::GlobalReadOnly});
  }
  code::Term number(const std::string& name) { return code.parameter(name, {dtype_}); }
  code::Term zero() const { return code::literal(kernel::to_word(0, dtype_), {dtype_}); }

  code::Procedure finish(const std::function<code::Term(const code::Term& i)>& entry) {
    const code::Term i = code.let("i", code::group_id() * code.group_size() + code::local_id());
    code.when(i < count_, [&] { code.assign(result_[i], entry(i)); });
    code::Procedure procedure = code.finish();
    procedure.may_alias = true;
    return procedure;
  }

  code::Builder code;

 private:
  DType dtype_;
  code::Term count_;
  code::Term result_;
};

code::Term times(const code::Term& a, const code::Term& b) { return code::apply(Function::Multiply, {a, b}); }

code::Procedure write_product(EntryWriter& writer, bool has_values, bool has_scales, bool has_addend) {
  code::Builder& code = writer.code;
  const code::Term starts = writer.indices("starts"), columns = writer.indices("columns");
  const code::Term values = writer.reals("values"), x = writer.reals("x"), scales = writer.reals("scales");
  const code::Term addend = writer.reals("addend"), factor = writer.number("factor");
  return writer.finish([&](const code::Term& i) {
    const code::Term sum = code.variable("sum", writer.zero());
    code.loop("k", code.let("first", starts[i]), code.let("end", starts[i + 1]), 1, [&](const code::Term& k) {
      code.assign(sum, has_values ? code::multiply_add(values[k], x[columns[k]], sum)
                                  : code::apply(Function::Add, {x[columns[k]], sum}));
    });
    return code::multiply_add(has_scales ? times(factor, scales[i]) : factor, sum,
                              has_addend ? addend[i] : writer.zero());
  });
}

code::Procedure write_combination(EntryWriter& writer, bool has_picks) {
  const code::Term first = writer.reals("first"), second = writer.reals("second");
  const code::Term scales = writer.reals("scales"), scaled = writer.reals("scaled");
  const code::Term picks = writer.indices("picks"), picked = writer.reals("picked");
  const code::Term a = writer.number("a"), b = writer.number("b"), c = writer.number("c"),
                   d = writer.number("d");
  return writer.finish([&](const code::Term& i) {
    code::Term sum = code::multiply_add(
        a, first[i], code::multiply_add(b, second[i], times(times(c, scales[i]), scaled[i])));
    if (!has_picks) return sum;
    const code::Term pick = writer.code.let("pick", picks[i]);
    sum = code::multiply_add(d, picked[code::apply(Function::Max, {pick, 0})], sum);
    return code::apply(Function::Where, {pick < 0, writer.zero(), sum});
  });
}

}  // namespace

PackedLayout::PackedLayout(const Packing& packing) : packing_(packing) {
  const Backend& backend = packing.discretization().impl().runtime->backend();
  const ArrayType type = array_type(packing.type());
  size_ = static_cast<std::int64_t>(backend.bytes(type) / size_of(type.dtype));
  positions_.reserve(packing.discretization().node_count() * type.components);
  for (const auto& [indexing, elements] : backend.segments(type))
    for (std::int64_t e = 0; e < elements; ++e)
      for (int node = 0; node < indexing.points; ++node)
        for (int entry = 0; entry < type.components; ++entry) positions_.push_back(indexing(e, node, entry));
}

Field PackedLayout::field(DeviceVector vector) const {
  return Field(std::make_shared<Field::Impl>(Field::Impl{.type = packing_.type(),
                                                         .runtime = packing_.discretization().impl().runtime,
                                                         .buffer = std::move(vector)}));
}

DeviceVector PackedLayout::vector(const Field& field) { return field.impl().await_buffer(); }

DeviceAlgebra::DeviceAlgebra(const Discretization& dg) : runtime_(dg.impl().runtime) {}

std::unique_ptr<Loaded> DeviceAlgebra::load(const code::Procedure& procedure) const {
  const Stopwatch watch;
  std::unique_ptr<Loaded> loaded = runtime_->backend().processor().load(procedure);
  // Some drivers finish compiling at the first launch.
  loaded->launch({1, 1, 1}, std::vector<Loaded::Argument>(procedure.parameters.size()));
  runtime_->counts().builds += loaded->was_compiled();
  runtime_->counts().compile_seconds += watch.seconds();
  return loaded;
}

DeviceVector DeviceAlgebra::vector(std::int64_t size) const {
  return runtime_->acquire(std::max<std::int64_t>(size, 1) * size_of(dtype()));
}

template <class T>
DeviceVector DeviceAlgebra::holding(const std::vector<T>& values) const {
  DeviceVector buffer = runtime_->acquire(std::max<std::size_t>(values.size(), 1) * sizeof(T));
  if (!values.empty()) runtime_->backend().processor().write(*buffer, 0, std::as_bytes(std::span(values)));
  return buffer;
}

DeviceVector DeviceAlgebra::upload(const std::vector<double>& values) const {
  return dtype() == DType::Float64 ? holding(values)
                                   : holding(std::vector<float>(values.begin(), values.end()));
}

DeviceVector DeviceAlgebra::upload(const std::vector<std::int64_t>& indices) const {
  if (std::ranges::any_of(indices, [](std::int64_t index) { return index > INT32_MAX; }))
    throw InputError(current_place(), "a preconditioner can index only 2^31 numbers on a rank",
                     "use more ranks, or a coarser mesh");
  return holding(std::vector<std::int32_t>(indices.begin(), indices.end()));
}

DeviceMatrix DeviceAlgebra::upload(const SparseMatrix& matrix) const {
  return {matrix.rows, upload(matrix.row_starts), upload(matrix.column_indices),
          matrix.values.empty() ? nullptr : upload(matrix.values)};
}

std::vector<double> DeviceAlgebra::download(const DeviceVector& vector, std::int64_t size) const {
  const auto read = [&](auto values) {
    if (size > 0) runtime_->backend().processor().read(*vector, 0, std::as_writable_bytes(std::span(values)));
    return values;
  };
  if (dtype() == DType::Float64) return read(std::vector<double>(size));
  const std::vector<float> narrow = read(std::vector<float>(size));
  return {narrow.begin(), narrow.end()};
}

template <class Write>
void DeviceAlgebra::launch(std::map<unsigned, std::unique_ptr<Loaded>>& variants, std::int64_t count,
                           std::vector<Loaded::Argument> arguments, const Write& write) const {
  const int group_size = std::min(traits().max_group_size, 256);
  unsigned present = 0;
  for (const Loaded::Argument& argument : arguments) present = 2 * present + (argument.buffer != nullptr);
  std::unique_ptr<Loaded>& variant = variants[present];
  if (!variant) {
    EntryWriter writer(dtype(), group_size);
    variant = load(write(writer));
  }
  arguments.insert(arguments.begin(), integer_argument(count));
  variant->launch({(count + group_size - 1) / group_size, 1, 1}, arguments);
  ++runtime_->counts().launches;
}

DeviceVector DeviceAlgebra::multiply(const DeviceMatrix& matrix, const DeviceVector& x,
                                     const Finish& finish) const {
  DeviceVector y = vector(matrix.rows);
  launch(products_, matrix.rows,
         {{y.get()},
          {matrix.starts.get()},
          {matrix.columns.get()},
          {matrix.values.get()},
          {x.get()},
          {finish.scales.get()},
          {finish.addend.get()},
          number(finish.factor)},
         [&](EntryWriter& writer) {
           return write_product(writer, matrix.values != nullptr, finish.scales != nullptr,
                                finish.addend != nullptr);
         });
  return y;
}

DeviceVector DeviceAlgebra::combine(std::int64_t size, const Combination& terms, DeviceVector spent) const {
  if (!spent) spent = vector(size);
  // A missing term reads one that is there, times zero, which spares a kernel for each case.
  const DeviceVector& any = terms.scaled.vector ? terms.scaled.vector : terms.first.vector;
  const auto read = [&](const DeviceVector& vector) {
    return Loaded::Argument{(vector ? vector : any).get()};
  };
  const auto factor = [&](const Term& term) { return number(term.vector ? term.factor : 0); };
  launch(combinations_, size,
         {{spent.get()},
          read(terms.first.vector),
          read(terms.second.vector),
          read(terms.scales),
          read(terms.scaled.vector),
          {terms.picks.get()},
          {terms.picked.vector.get()},
          factor(terms.first),
          factor(terms.second),
          factor(terms.scaled),
          factor(terms.picked)},
         [&](EntryWriter& writer) { return write_combination(writer, terms.picks != nullptr); });
  return spent;
}

}  // namespace opflow
