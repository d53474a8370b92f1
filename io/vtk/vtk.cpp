#include <opflow/io/vtk/vtk.hpp>

#include <algorithm>
#include <future>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/xml.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/io/vtk/series.hpp>
#include <opflow/io/vtk/vtu.hpp>
#include <opflow/scheduler/profile.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/require_real.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/output_interval.hpp>

namespace opflow {
namespace {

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
    if (!dg_ || &dg_->impl() != &state.discretization().impl() || fields_ != state.fields()) adapt_to(state);
    const Future derived =
        derived_ ? derived_->submit(StateAccess::arguments(state, options_.arguments)) : Future({});
    const bool resumes =
        !last_time_ && (start_ == Start::OfCase || (start_ == Start::ByStep && state.step() > 0));
    last_time_ = state.time();
    writing_ = std::async(std::launch::async, [this, state, derived, resumes] {
      const ProfileSpan span("write VTK");
      const auto index = [&](const auto& pieces) { return pvtu_file(layout(derived), pieces); };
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

  void adapt_to(const State& state) {
    for (const auto& [name, shape] : state.fields()) require_vtk_name(folder_, name);
    if (!options_.derived.empty() && (dg_ || !derived_))
      derived_ = bind_derived(options_.derived, state, options_.arguments);
    dg_ = state.discretization();
    fields_ = state.fields();
    grid_.reset();
    const Mesh& mesh = dg_->mesh();
    channel_ = new_channel(mesh.communicator());
    writers_.clear();
    for (int rank = 0; const std::int64_t elements : mesh.communicator().all_gather(mesh.element_count())) {
      if (elements > 0) writers_.push_back(rank);
      ++rank;
    }
  }

  /// The fields and then the derived arrays, without their values.
  std::vector<VtuArray> layout(const Future& derived) const {
    std::vector<VtuArray> arrays;
    int offset = 0;
    for (const auto& [name, shape] : fields_) {
      arrays.push_back({name, {dg_->precision(), Domain::volume(), shape}, {}, offset});
      offset += shape.size();
    }
    for (const auto& [name, e] : options_.derived) arrays.push_back({name, derived[name].type()});
    return arrays;
  }

  /// The state's fields are read as they are stored, side by side, which takes no kernel.
  std::string contents(const State& state, const Future& derived) {
    const std::vector<double> packed = StateAccess::packed(state).values();
    std::vector<std::vector<double>> values;
    std::vector<VtuArray> arrays = layout(derived);
    for (std::size_t i = 0; i < arrays.size(); ++i)
      arrays[i].values = i < fields_.size() ? packed : values.emplace_back(derived[arrays[i].name].values());
    if (!grid_) grid_.emplace(dg_->mesh(), dg_->order());
    return grid_->file(arrays);
  }

  std::string folder_;
  VtkOptions options_;
  Start start_;
  std::optional<VtkSeries> series_;
  std::optional<double> last_time_;
  std::optional<Discretization> dg_;
  std::vector<std::pair<std::string, Shape>> fields_;
  std::optional<BoundOperator> derived_;
  std::optional<VtuGrid> grid_;
  /// The thread's own, so that its messages do not mix with those of the steps.
  Communicator channel_;
  std::vector<int> writers_;
  std::shared_future<void> writing_;
};

Observer observer_of(const std::shared_ptr<VtkWriter>& writer, std::optional<double> every) {
  return {.on_output = [writer](const State& state) { writer->start(state); },
          .every = every,
          .on_step = [writer, every](const StepRecord& record) { writer->check(record, every); },
          .on_end = [writer] { writer->finish(); }};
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
  require_real(derived, types, "the output");
  NamedExprs at_nodes;
  for (const auto& [name, e] : derived) {
    const Domain& domain = *types.at(e).type.domain;
    require_vtk_name(to_string(e.place()), name);
    if (std::ranges::any_of(state.fields(), [&](const auto& field) { return field.first == name; }))
      throw InputError(e.place(), fmt::format("the output '{}' has the name of a field", name),
                       "give it another name, or leave it out: every field is written anyway");
    if (domain.kind == Domain::Kind::Faces || domain.kind == Domain::Kind::Boundary)
      throw TypeError(e.place(), fmt::format("the output '{}' has values only on faces", name),
                      "give an expression on the volume, such as its lift()");
    if (domain.kind == Domain::Kind::Points)
      throw TypeError(e.place(), fmt::format("the output '{}' is on {}", name, to_string(domain)),
                      "give values on the mesh; Discretization::field() makes them from a list");
    at_nodes.emplace_back(name, domain.quadrature > 0 ? project(e) : e);
  }
  BoundOperator bound = seldom(StateAccess::bind(state, at_nodes, arguments));
  bound.impl().specialize(StateAccess::arguments(state, arguments));
  return bound;
}

Observer vtk(const std::filesystem::path& folder, std::optional<double> every, VtkOptions options) {
  require_sound_interval(folder.string(), every);
  return observer_of(std::make_shared<VtkWriter>(folder, std::move(options), VtkWriter::Start::ByStep),
                     every);
}

CaseFrames vtk_of_case(const std::filesystem::path& folder, std::optional<double> every, VtkOptions options,
                       std::optional<BoundOperator> derived) {
  options.earlier = VtkOptions::Earlier::Continue;
  const auto writer =
      std::make_shared<VtkWriter>(folder, std::move(options), VtkWriter::Start::OfCase, std::move(derived));
  return {observer_of(writer, every), [writer] { return writer->writing(); }};
}

void write_vtk(const std::filesystem::path& folder, const State& state, VtkOptions options) {
  VtkWriter writer(folder, std::move(options), VtkWriter::Start::NewFrame);
  writer.start(state);
  writer.finish();
}

}  // namespace opflow
