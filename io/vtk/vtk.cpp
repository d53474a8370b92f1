#include <opflow/io/vtk/vtk.hpp>

#include <algorithm>
#include <deque>
#include <future>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/base/xml.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/io/vtk/frames.hpp>
#include <opflow/io/vtk/series.hpp>
#include <opflow/io/vtk/vtu.hpp>
#include <opflow/scheduler/profile.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/face_conditions.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/output_interval.hpp>

namespace opflow {
namespace {

/// VTK has no complex numbers, so each part becomes an array.
void add_array(VtuArray array, std::vector<VtuArray>& arrays) {
  if (std::ranges::count(arrays, array.name, &VtuArray::name) > 0) return;  // Such as a derived "real(u)".
  if (!is_complex(*array.type.dtype)) return arrays.push_back(std::move(array));
  array.type.dtype = real_part(*array.type.dtype);
  arrays.push_back({"real(" + array.name + ")", array.type, array.values, array.offset, 2});
  arrays.push_back({"imag(" + array.name + ")", array.type, array.values, array.offset + 1, 2});
}

/// What every frame has.
std::vector<std::string> written_anyway(const State& state) {
  std::vector<std::string> names = names_of(state.fields());
  for (const auto& [name, mean] : state.averages())
    if (mean.type().domain == Domain::volume()) names.push_back(name);
  return names;
}

BoundOperator compiled(const NamedExprs& results, const State& state, const Fields& arguments) {
  BoundOperator bound = seldom(StateAccess::bind(state, results, arguments));
  bound.impl().specialize(StateAccess::arguments(state, arguments));
  return bound;
}

/// Works on one frame at a time, on a thread of its own. That bounds the memory that output takes.
class VtkWriter {
 public:
  /// What the first state of a continued series is taken for.
  enum class Start : std::uint8_t {
    NewFrame,
    /// A restart, unless it has taken no step.
    ByStep,
    /// The restart of a case, whose folder has set aside the later frames by the first state.
    OfCase,
  };

  VtkWriter(const std::filesystem::path& folder, VtkOptions options, Start start,
            std::optional<BoundOperator> derived = {})
      : folder_(folder.string()), options_(std::move(options)), start_(start), derived_(std::move(derived)) {
    if (start != Start::OfCase) series_.emplace(folder, options_.earlier);
  }

  VtkWriter(const VtkWriter&) = delete;
  VtkWriter& operator=(const VtkWriter&) = delete;
  ~VtkWriter() {
    if (writing_.valid()) writing_.wait();
  }

  void start(const State& state) {
    finish();
    require_onward(state.time());
    if (!series_)
      state.discretization().mesh().communicator().agree(
          [&] { series_.emplace(folder_, options_.earlier).drop_silently(); });
    if (!packing_ || !packing_->fits(state) || averages_ != names_of(state.averages())) adapt_to(state);
    const Future derived =
        derived_ ? derived_->submit(StateAccess::arguments(state, options_.arguments)) : Future({});
    const bool resumes =
        !last_time_ && (start_ == Start::OfCase || (start_ == Start::ByStep && state.step() > 0));
    last_time_ = state.time();
    writing_ = std::async(std::launch::async, [this, state, derived, resumes] {
      const ProfileSpan span("write VTK");
      const auto index = [&](const auto& pieces) {
        return pvtu_file(arrays_of(state, derived, [](const Field&) { return std::span<const double>(); }),
                         pieces);
      };
      const VtkFrame frame{[&] { return contents(state, derived); }, channel_, writers_, index};
      resumes ? series_->resume(state.time(), frame) : series_->add(state.time(), frame);
    });
  }

  /// Waits for the frame, and throws what writing it threw.
  void finish() {
    if (!writing_.valid()) return;
    const ProfileSpan span("wait for VTK");
    std::exchange(writing_, {}).get();
  }

  /// Not valid if no frame is being written.
  std::shared_future<void> writing() const { return writing_; }

  /// A run's first record comes before any observer has written, so a refusal then changes nothing.
  void check(const StepRecord& record, std::optional<double> every) {
    if (record.dt == 0) require_onward(record.time);
    require_sound_interval(folder_, every, record.dt);
    if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) finish();
  }

 private:
  void require_onward(double time) const {
    if (last_time_ && time < *last_time_ && options_.earlier != VtkOptions::Earlier::Continue)
      throw InputError(folder_,
                       fmt::format("cannot add a frame of t = {:g} after one of t = {:g}", time, *last_time_),
                       "give each run an observer and a folder of its own; to go back within one run, set "
                       "VtkOptions::earlier to Continue");
  }

  bool is_surface() const { return !options_.boundary.empty(); }

  void adapt_to(const State& state) {
    for (const auto& [name, shape] : state.fields()) require_vtk_name(folder_, name);
    for (const auto& [name, mean] : state.averages()) require_vtk_name(folder_, name);
    if (is_surface())
      derived_ = bind_surface(options_.boundary, options_.derived, state, options_.arguments);
    else if (!options_.derived.empty() && (packing_ || !derived_))
      derived_ = bind_derived(options_.derived, state, options_.arguments);
    packing_.emplace(state);
    averages_ = names_of(state.averages());
    grid_.reset();
    const Mesh& mesh = state.discretization().mesh();
    if (is_surface()) faces_ = boundary_faces(mesh, options_.boundary);
    channel_ = new_channel(mesh.communicator());
    writers_.clear();
    const std::int64_t own = is_surface() ? std::ssize(faces_) : mesh.element_count();
    for (int rank = 0; const std::int64_t cells : mesh.communicator().all_gather(own)) {
      if (cells > 0) writers_.push_back(rank);
      ++rank;
    }
  }

  /// The fields, their averages and then the derived arrays. `read` gives the values of a Field. The state's
  /// fields are read as they are stored, side by side, which takes no kernel.
  std::vector<VtuArray> arrays_of(const State& state, const Future& derived,
                                  const std::function<std::span<const double>(const Field&)>& read) const {
    std::vector<VtuArray> arrays;
    if (!is_surface()) {
      const std::span<const double> packed = read(StateAccess::packed(state));
      const DType real = state.discretization().precision();
      for (int offset = 0; const auto& [name, shape] : state.fields()) {
        const DType dtype = state.complex_fields().contains(name) ? complex_of(real) : real;
        add_array({name, {dtype, Domain::volume(), shape}, packed, offset}, arrays);
        offset += shape.size() * parts_of(dtype);
      }
      for (const auto& [name, mean] : state.averages())
        if (mean.type().domain == Domain::volume()) add_array({name, mean.type(), read(mean)}, arrays);
    }
    if (derived_)
      for (const auto& [name, e] : derived_->impl().results)
        add_array({name, derived[name].type(), read(derived[name])}, arrays);
    return arrays;
  }

  std::string contents(const State& state, const Future& derived) {
    std::deque<std::vector<double>> held;
    const std::vector<VtuArray> arrays = arrays_of(state, derived, [&](const Field& field) {
      return std::span<const double>(held.emplace_back(field.values()));
    });
    const Discretization& dg = state.discretization();
    if (!grid_)
      grid_ = is_surface() ? VtuGrid(dg.mesh(), dg.order(), faces_) : VtuGrid(dg.mesh(), dg.order());
    return grid_->file(arrays);
  }

  std::string folder_;
  VtkOptions options_;
  Start start_;
  std::optional<VtkSeries> series_;
  std::optional<double> last_time_;
  std::optional<Packing> packing_;
  std::vector<std::string> averages_;
  std::vector<std::int64_t> faces_;
  std::optional<BoundOperator> derived_;
  std::optional<VtuGrid> grid_;
  /// The thread's own, so that its messages do not mix with those of the steps.
  Communicator channel_;
  std::vector<int> writers_;
  std::shared_future<void> writing_;
};

using Writers = std::vector<std::shared_ptr<VtkWriter>>;

Observer observer_of(const Writers& writers, std::optional<double> every) {
  const auto for_each = [writers](const auto& action) { std::ranges::for_each(writers, action); };
  return {
      .on_output = [=](const State& state) { for_each([&](const auto& writer) { writer->start(state); }); },
      .every = every,
      .on_step =
          [=](const StepRecord& record) {
            for_each([&](const auto& writer) { writer->check(record, every); });
          },
      .on_end = [=] { for_each([](const auto& writer) { writer->finish(); }); }};
}

}  // namespace

void require_vtk_name(std::string_view place, const std::string& name) {
  if (name.empty())
    throw InputError(place, "this output has no name", "the name is empty, and VTK needs one for each array");
  if (!fits_xml(name))
    throw InputError(
        place,
        fmt::format("the name '{}' has a character that XML, and so VTK, cannot hold", escape_xml(name)),
        "take out what is shown as question marks");
}

BoundOperator bind_derived(const NamedExprs& derived, const State& state, const Fields& arguments) {
  const Types types = StateAccess::check(state, Operator(derived).results(), arguments);
  NamedExprs at_nodes;
  for (const auto& [name, e] : derived) {
    const Domain& domain = *types.at(e).type.domain;
    require_vtk_name(to_string(e.place()), name);
    if (std::ranges::count(written_anyway(state), name) > 0)
      throw InputError(e.place(), fmt::format("the output '{}' has the name of a field", name),
                       "give it another name, or leave it out: every field is written anyway");
    if (domain.kind == Domain::Kind::Faces || domain.kind == Domain::Kind::Boundary)
      throw TypeError(e.place(), fmt::format("the output '{}' has values only on faces", name),
                      "give an expression on the volume, such as its lift(), or write it on a boundary, with "
                      "output.surface or VtkOptions::boundary");
    if (domain.kind == Domain::Kind::Points)
      throw TypeError(e.place(), fmt::format("the output '{}' is on {}", name, to_string(domain)),
                      "give values on the mesh; Discretization::field() makes them from a list");
    at_nodes.emplace_back(name, domain.quadrature > 0 ? project(e) : e);
  }
  return compiled(at_nodes, state, arguments);
}

BoundOperator bind_surface(const std::string& boundary, const NamedExprs& derived, const State& state,
                           const Fields& arguments) {
  const Mesh& mesh = state.discretization().mesh();
  if (sum_over_ranks(mesh.communicator(), std::ssize(boundary_faces(mesh, boundary))) == 0)
    throw InputError(place_or("VtkOptions"), fmt::format("'{}' has no faces", boundary),
                     "name a boundary that has some");
  NamedExprs on_faces;
  for (const std::string& name : written_anyway(state))
    if (std::ranges::count(derived, name, &NamedExprs::value_type::first) == 0)
      on_faces.emplace_back(name, on_boundary(input(name), boundary));
  for (const auto& [name, e] : derived) {
    require_vtk_name(to_string(e.place()), name);
    on_faces.emplace_back(name, on_boundary({e, nearest_place(e)}, boundary));
  }
  const Types types = StateAccess::check(state, Operator(on_faces).results(), arguments);
  for (const auto& [name, e] : on_faces)
    if (types.at(e).type.domain->quadrature != 0)
      throw TypeError(e.place(), fmt::format("the output '{}' is on a quadrature grid", name),
                      "write it without on_quadrature(), or project() it");
  return compiled(on_faces, state, arguments);
}

Observer vtk(const std::filesystem::path& folder, std::optional<double> every, VtkOptions options) {
  require_sound_interval(folder.string(), every);
  return observer_of({std::make_shared<VtkWriter>(folder, std::move(options), VtkWriter::Start::ByStep)},
                     every);
}

CaseFrames vtk_of_case(const std::filesystem::path& folder, std::optional<double> every, VtkOptions options,
                       std::optional<BoundOperator> derived,
                       const std::map<std::string, NamedExprs>& surfaces) {
  options.earlier = VtkOptions::Earlier::Continue;
  Writers writers{std::make_shared<VtkWriter>(folder, options, VtkWriter::Start::OfCase, std::move(derived))};
  for (const auto& [boundary, values] : surfaces)
    writers.push_back(std::make_shared<VtkWriter>(
        folder / surface_folder(boundary), VtkOptions{values, options.arguments, options.earlier, boundary},
        VtkWriter::Start::OfCase));
  const auto writing = [writers] {
    return std::async(std::launch::deferred,
                      [frames = mapped(writers, [](const auto& writer) { return writer->writing(); })] {
                        for (const std::shared_future<void>& frame : frames)
                          if (frame.valid()) frame.get();
                      })
        .share();
  };
  return {observer_of(writers, every), writing};
}

void write_vtk(const std::filesystem::path& folder, const State& state, VtkOptions options) {
  VtkWriter writer(folder, std::move(options), VtkWriter::Start::NewFrame);
  writer.start(state);
  writer.finish();
}

}  // namespace opflow
