// A work-item converts a batch of consecutive elements, as the lanes of a vector. On a CPU it has all their
// points. On a GPU a team shares those, so that neighbouring work-items reach neighbouring entries.
#include <bit>
#include <utility>

#include <opflow/backends/opencl/layout.hpp>
#include <opflow/backends/opencl/residence.hpp>

namespace opflow::opencl {
namespace {

using code::Memory;
using code::Term;

constexpr int kComponentsAtOnce = 4;

/// How the work is cut. A tile is the points that a work-item computes at once: t, t + tiles, and so on.
struct ConversionPlan {
  ConversionPlan(const Conversion& conversion, const DeviceTraits& device, bool like_a_gpu)
      : real(conversion.from.dtype == DType::Float64 ? DType::Float64 : conversion.to.dtype),
        group_size(std::min(device.max_group_size, like_a_gpu ? 128 : 16)) {
    const Indexing &from = conversion.from, &to = conversion.to;
    width = from.lanes > 1 && to.lanes > 1 ? std::min(from.lanes, to.lanes) : std::max(from.lanes, to.lanes);
    if (!conversion.matrices.empty()) {
      // A product is bound by its loads unless each serves several sums. These many fit the registers.
      const int components = std::min<int>(std::bit_ceil(to.components.size()), kComponentsAtOnce);
      tile_size = like_a_gpu ? 4 : 8 / components;
      if (width == 1) width = kComponentsAtOnce / components;
    }
    tiles = divide_up(to.stored_points, tile_size);
    team = like_a_gpu ? tiles : 1;
  }

  /// What a product is computed in.
  DType real;
  int group_size;
  int width = 1;
  int tile_size = 1;
  int tiles = 0;
  int team = 1;
};

class ConversionWriter {
 public:
  ConversionWriter(const Conversion& conversion, const ConversionPlan& plan)
      : from_(conversion.from),
        to_(conversion.to),
        matrices_(conversion.matrices.size()),
        has_shifts_(!conversion.shifts.empty()),
        plan_(plan) {}

  code::Procedure write() {
    const int multiple = to_.element_multiple;
    code_.when(batch_ * plan_.width < (elements_ + (multiple - 1)) / multiple * multiple, [&] {
      if (matrices_ == 0) return for_each_tile([&](const Tile& tile) { copy(tile); });
      if (matrices_ == 1 && !has_shifts_)
        return for_each_tile([&](const Tile& tile) { multiply(tile, false); });
      for (const bool own : {true, false})
        code_.when(own ? batch_ < own_batches_ : own_batches_ - 1 < batch_,
                   [&] { for_each_tile([&](const Tile& tile) { multiply(tile, own); }); });
    });
    return code_.finish();
  }

 private:
  /// With `count` components from `component` on, moved ahead by so many full groups.
  struct Tile {
    Term number;
    int component;
    int count;
    Term groups = 0;
  };

  void for_each_tile(const std::function<void(const Tile&)>& body) {
    const auto each = [&](const Term& number) {
      const int all = static_cast<int>(to_.components.size()), rest = all % kComponentsAtOnce;
      if (all > rest)
        code_.loop("group", all / kComponentsAtOnce, 1,
                   [&](const Term& group) { body({number, 0, kComponentsAtOnce, group}); });
      if (rest > 0) body({number, all - rest, rest});
    };
    if (plan_.team == 1) return code_.loop("tile", plan_.tiles, 1, each);
    each(code_.let("tile", code::convert(item_ % plan_.team, {DType::Int32})));
  }

  void copy(const Tile& tile) {
    const Term point = code_.let("point", code::apply(Function::Min, {tile.number, from_.points - 1}));
    for (int c = 0; c < tile.count; ++c) store(tile, tile.number, c, load(tile, point, c));
  }

  /// By the common matrix, or with the batch's own matrices or shifts, which are interleaved.
  void multiply(const Tile& tile, bool own) {
    const code::Type real{plan_.real, plan_.width};
    const int rows = plan_.tiles * plan_.tile_size;
    const auto own_table = [&](int size) { return code::with_width(own_, plan_.width) + batch_ * size; };
    const Term matrix = own && !has_shifts_ ? own_table(from_.points * rows) : common_;
    const auto weight_at = [&](const Term& node, int k) {
      const Term weight =
          code::convert(code_.share("weight", matrix[node * rows + tile.number + k * plan_.tiles]), real);
      return own && has_shifts_ ? weight + code_.share("shift", own_table(from_.points)[node]) : weight;
    };
    std::vector<Term> sums;
    sums.reserve(plan_.tile_size * tile.count);
    for (int i = 0; i < plan_.tile_size * tile.count; ++i)
      sums.emplace_back(code_.variable("sum", code::literal({}, real)));
    code_.loop("node", from_.points, 0, [&](const Term& node) {
      for (int c = 0; c < tile.count; ++c) {
        const Term value = code_.let("value", code::convert(load(tile, node, c), real));
        for (int k = 0; k < plan_.tile_size; ++k) {
          const Term& sum = sums[k * tile.count + c];
          code_.assign(sum, code::multiply_add(weight_at(node, k), value, sum));
        }
      }
    });
    for (int k = 0; k < plan_.tile_size; ++k)
      code_.when(tile.number + k * plan_.tiles < to_.stored_points, [&] {
        for (int c = 0; c < tile.count; ++c)
          store(tile, tile.number + k * plan_.tiles, c, sums[k * tile.count + c]);
      });
  }

  /// Calls `use` with the index of an entry, unless it is on a face that the array lacks. Padding of a face
  /// is read from its last point, and not written.
  void locate(const Indexing& in, const Term& element, const Tile& tile, const Term& point, int c,
              const std::function<void(const Term&)>& use) {
    const auto [first, step] = in.components[tile.component + c];
    const int distance =
        in.components.size() > kComponentsAtOnce ? in.components[kComponentsAtOnce].first : 0;
    const Term component = tile.groups * distance + first;
    if (in.faces() == 0)
      return use(code_.share("start", element / in.lanes * (in.stride * in.lanes) + element % in.lanes) +
                 (point * step + component) * in.lanes);
    const int each = in.points / in.faces();
    const Term face = point / each;
    Term last = each - 1;
    for (int f = 0; f < in.faces(); ++f)
      if (in.face_sizes[f] < each)
        last = code::apply(Function::Where,
                           {code::apply(Function::Equal, {face, f}), in.face_sizes[f] - 1, last});
    last = code_.share("last", last);
    const Term position = code_.share("position", face_positions_[element * in.faces() + face]);
    const auto use_point = [&] {
      use((position + code::apply(Function::Min, {point % each, last})) * step + component);
    };
    code_.when(-1 < position,
               [&] { &in == &from_ ? use_point() : code_.when(point % each < last + 1, use_point); });
  }

  /// Elements beyond the last repeat it. A branch for each also keeps a CPU's compiler from its slow gathers.
  Term load(const Tile& tile, const Term& point, int c) {
    const int together = std::min(from_.lanes, plan_.width);
    std::vector<Term> parts;
    const auto read = [&](const Term& element) {
      if (from_.faces() > 0) code_.assign(parts.back(), code::literal({}, parts.back()->type));
      locate(from_, element, tile, point, c,
             [&](const Term& i) { code_.assign(parts.back(), code::with_width(source_ + i, together)[0]); });
    };
    const Term first = batch_ * plan_.width;
    parts.push_back(code_.variable("entry", code::literal({}, {source_->type.dtype, together})));
    read(together > 1 ? first : code::apply(Function::Min, {first, elements_ - 1}));
    for (int lane = together; lane < plan_.width; ++lane) {
      parts.push_back(code_.variable("entry", parts.back()));
      code_.when(first + lane < elements_, [&] { read(first + lane); });
    }
    return code::vector(parts);
  }

  void store(const Tile& tile, const Term& point, int c, const Term& values) {
    const Term stored = code_.let("stored", code::convert(values, {target_->type.dtype, plan_.width}));
    const int together = std::min(to_.lanes, plan_.width);
    for (int lane = 0; lane < plan_.width; lane += together) {
      const Term element = batch_ * plan_.width + lane;
      const auto assign = [&] {
        locate(to_, element, tile, point, c, [&](const Term& i) {
          code_.assign(code::with_width(target_ + i, together)[0],
                       together > 1 ? stored : code::lane(stored, lane));
        });
      };
      to_.element_multiple % plan_.width == 0 ? assign() : code_.when(element < elements_, assign);
    }
  }

  const Indexing &from_, &to_;
  std::size_t matrices_;
  bool has_shifts_;
  ConversionPlan plan_;
  code::Builder code_{plan_.group_size};
  Term buffer_ = code_.parameter("from", {code::storage_of(from_.dtype), 1, Memory::GlobalReadOnly});
  Term source_ = code_.let("source", buffer_ + code_.parameter("first", {DType::Int64}));
  Term target_buffer_ = code_.parameter("to", {code::storage_of(to_.dtype), 1, Memory::Global});
  Term target_ = code_.let("target", target_buffer_ + code_.parameter("first", {DType::Int64}));
  Term elements_ = code_.parameter("elements", {DType::Int64});
  Term face_positions_ = code_.parameter("face_positions", {DType::Int64, 1, Memory::GlobalReadOnly});
  Term common_ = code_.parameter("common", {code::storage_of(plan_.real), 1, Memory::GlobalReadOnly});
  Term own_ = code_.parameter("own", common_->type);
  Term own_batches_ = code_.parameter("own_batches", {DType::Int64});
  Term item_ = code_.let(
      "item", code::convert(code::group_id(), {DType::Int64}) * plan_.group_size + code::local_id());
  Term batch_ = code_.let("batch", item_ / plan_.team);
};

class KernelConverter : public Converter {
 public:
  KernelConverter(Processor& processor, Conversion conversion, bool like_a_gpu)
      : processor_(processor),
        conversion_(std::move(conversion)),
        plan_(conversion_, processor.traits(), like_a_gpu) {}

  std::string source() const override { return processor_.source(procedure()); }

  bool build() override {
    kernel_ = processor_.load(procedure());
    if (!conversion_.face_positions.empty())
      face_positions_ = uploaded(processor_, std::exchange(conversion_.face_positions, {}));
    if (const std::vector<Matrix> matrices = std::exchange(conversion_.matrices, {}); !matrices.empty()) {
      const std::vector<double> shifts = std::exchange(conversion_.shifts, {});
      const std::size_t owners =
          shifts.empty() ? matrices.size() - 1 : shifts.size() / conversion_.from.points;
      own_batches_ = divide_up(static_cast<int>(owners), plan_.width);
      common_ = interleaved({&matrices.back(), 1}, 1, 1);
      own_ = shifts.empty() ? interleaved(matrices, own_batches_, plan_.width) : interleaved(shifts);
    }
    return kernel_->was_compiled();
  }

  void launch(const Buffer& from, std::int64_t first, Buffer& to) const override {
    const std::array<Loaded::Argument, 9> arguments{{{&from},
                                                     integer_argument(first + conversion_.from.start),
                                                     {&to},
                                                     integer_argument(conversion_.to.start),
                                                     integer_argument(conversion_.elements),
                                                     {face_positions_.get()},
                                                     {common_.get()},
                                                     {own_.get()},
                                                     integer_argument(own_batches_)}};
    const std::int64_t batches = divide_up(conversion_.to.padded(conversion_.elements), plan_.width);
    kernel_->launch({divide_up(batches * plan_.team, plan_.group_size), 1, 1}, arguments);
  }

 private:
  code::Procedure procedure() const { return ConversionWriter(conversion_, plan_).write(); }

  /// [batch][source's point][target's point][lane]. Padding repeats the last point and the last matrix.
  std::unique_ptr<Buffer> interleaved(std::span<const Matrix> matrices, int batches, int width) const {
    std::vector<double> table;
    for (int batch = 0; batch < batches; ++batch)
      for (int node = 0; node < conversion_.from.points; ++node)
        for (int point = 0; point < plan_.tiles * plan_.tile_size; ++point)
          for (std::size_t e = batch * width; e < std::size_t{1} * (batch + 1) * width; ++e)
            table.push_back(
                matrices[std::min(e, matrices.size() - 1)](node, std::min(point, conversion_.to.points - 1)));
    return uploaded(processor_, table, plan_.real);
  }

  /// [batch][source's point][lane]. Padding is zeros.
  std::unique_ptr<Buffer> interleaved(std::span<const double> shifts) const {
    const std::size_t points = conversion_.from.points, width = plan_.width;
    std::vector<double> table(own_batches_ * points * width);
    for (std::size_t e = 0; e < shifts.size() / points; ++e)
      for (std::size_t node = 0; node < points; ++node)
        table[(e / width * points + node) * width + e % width] = shifts[e * points + node];
    return uploaded(processor_, table, plan_.real);
  }

  Processor& processor_;
  Conversion conversion_;
  ConversionPlan plan_;
  std::unique_ptr<Loaded> kernel_;
  std::unique_ptr<Buffer> face_positions_, common_, own_;
  int own_batches_ = 0;
};

}  // namespace

std::unique_ptr<Converter> make_converter(Processor& processor, Conversion conversion, bool like_a_gpu) {
  return std::make_unique<KernelConverter>(processor, std::move(conversion), like_a_gpu);
}

}  // namespace opflow::opencl
