// What a backend must do. It owns the layout of its buffers; everything else sees plain order:
// element, then point within the element, then component.
#pragma once

#include <future>

#include <opflow/core/compile/compile.hpp>
#include <opflow/core/kernel/cost.hpp>
#include <opflow/core/mesh/halo.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/scheduler/conversion.hpp>
#include <opflow/scheduler/staging.hpp>

namespace opflow {

using kernel::ArrayType;

/// An instruction that waits for other ranks runs in two halves, with the wait between them. A kernel's early
/// half is the elements that touch no ghost.
enum class Half : std::uint8_t { Both, Early, Late };

/// Consecutive elements that a kernel is launched on together.
struct ElementGroup {
  std::int32_t first;
  std::int32_t end;
  bool curved = false;
  /// Whether some of them touch a ghost.
  bool rim = false;

  bool is_in(Half half) const { return half == Half::Both || rim == (half == Half::Late); }
};

/// Every group starts at a multiple of this.
constexpr int kElementMultiple = 64;

/// The curved elements, with a few straight ones to make such a multiple, and then the rest. The rim,
/// widened likewise, is set apart.
std::vector<ElementGroup> group_elements(const Mesh& mesh);

/// Collective. A point beside the mesh in float32, and 0 in float64, which has digits to spare.
Point choose_origin(const Mesh& mesh, DType precision);

/// What a backend computes on.
struct Space {
  /// One without a mesh, which has only scalars and values on points. Its element is a point.
  static Space of_points(int dimension, DType precision);

  std::optional<Mesh> mesh;
  const ReferenceElement& element;
  DType precision;
  int dimension = mesh->dimension();
  Communicator ranks = mesh->communicator();
  /// They cover the mesh in order.
  std::vector<ElementGroup> groups = group_elements(*mesh);

  /// Slots that follow the mesh's elements in every array, for neighbours that are computed elsewhere.
  /// A link may point to one, and only the linked face's nodes need values.
  std::int32_t ghosts = mesh->halo().ghosts;
  std::span<const Link> links = mesh->links();
  /// Arrays hold positions relative to this, so that they lose no digits to where the mesh lies.
  Point origin = choose_origin(*mesh, precision);

  std::int64_t slots() const { return mesh->element_count() + ghosts; }
  /// Of the curved groups together.
  std::int32_t curved_elements() const;
  /// Of a complete type in plain order: the domain_axes(), then the shape's. A boundary counts as all faces.
  std::vector<std::int64_t> extents(const Type& type) const;
  /// Of an array, without ghosts.
  std::int64_t elements(const ArrayType& type) const {
    return type.extent == kernel::Extent::Uniform ? 1 : type.elements ? type.elements : mesh->element_count();
  }
  Indexing plain(const ArrayType& type) const {
    return Indexing::plain(type.dtype, point_count(type.extent, element), type.components);
  }
  /// Entries of an array in plain order.
  std::size_t size(const ArrayType& type) const {
    return elements(type) * point_count(type.extent, element) * type.components;
  }
};

/// A kernel as it runs on some of the groups.
struct GroupedKernel {
  kernel::Kernel kernel;
  std::vector<ElementGroup> groups;
};

/// One for all groups, unless curved elements have to do something else.
std::vector<GroupedKernel> split_by_group(const kernel::Kernel& kernel, const Space& space);

/// What a variable stands for during one run: a buffer, or a number passed by value.
struct Binding {
  Buffer* buffer = nullptr;
  double number = 0;
};

/// A kernel, made ready for one backend.
class Task {
 public:
  virtual ~Task() = default;
  /// Compiles what has to be compiled. Returns how many kernels were in no cache.
  virtual int build() { return 0; }
  /// Runs it for one of the instructions that have it. `bindings` is indexed by variable. The work may still
  /// be under way on return.
  virtual void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) = 0;
  /// Waits until the late half can be launched.
  virtual void await() {}
  virtual int kernel_count() const { return 1; }
  virtual std::string source() const { return {}; }
  // For a Callable or a collective, whose instruction has no kernel to tell these.
  virtual std::string describe() const { return {}; }
  virtual std::optional<kernel::Cost> cost() const { return {}; }
};

struct Launch {
  Task* task;
  const Instruction* instruction;
  Half half = Half::Both;
};

/// Seconds on the host's steady clock.
struct Interval {
  double start;
  double end;

  static double now();
};

/// Runs kernels on one space, with a processor that other backends and arrays share. Launches come from one
/// thread at a time; the rest from any.
class Backend {
 public:
  Backend(Processor& processor, Space space) : processor_(processor), space_(std::move(space)) {}
  virtual ~Backend() = default;

  Processor& processor() const { return processor_; }
  const Space& space() const { return space_; }
  virtual CompileOptions compile_options() const = 0;

  /// With ghosts and padding.
  std::size_t bytes(const ArrayType& type) const;
  virtual Indexing indexing(const ArrayType& type) const = 0;
  virtual std::unique_ptr<Converter> make_converter(Conversion conversion) = 0;
  virtual std::unique_ptr<StagingBuffer> make_staging_buffer(std::size_t bytes) = 0;
  virtual void write(Buffer& buffer, const ArrayType& type, std::span<const double> values) = 0;
  /// Gives the values that the buffer has at this point in the order of work.
  virtual std::future<std::vector<double>> read(const Buffer& buffer, const ArrayType& type) = 0;
  /// The same for a buffer that nothing writes meanwhile. It waits, but later work need not wait for it.
  virtual std::vector<double> read_aside(const Buffer& buffer, const ArrayType& type) {
    return read(buffer, type).get();
  }

  /// `replaces` has, for each output, the position of the input whose buffer it takes over, or -1.
  /// The kernel must outlive the task.
  virtual std::unique_ptr<Task> prepare(const kernel::Kernel& kernel, const std::vector<int>& replaces) = 0;
  /// The launches touch no buffer that another of them writes, so they may run side by side.
  virtual void launch(std::span<const Launch> launches, std::span<const Binding> bindings) = 0;
  /// Also tells when the launch ran.
  virtual std::future<Interval> launch_timed(const Launch& one, std::span<const Binding> bindings) = 0;
  std::unique_ptr<Event> mark() { return processor_.mark(); }

 private:
  Processor& processor_;
  Space space_;
};

}  // namespace opflow
