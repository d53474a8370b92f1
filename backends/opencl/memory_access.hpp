// A generated kernel's parameters, and the code that reads and writes them.
#pragma once

#include <opflow/backends/opencl/layout.hpp>
#include <opflow/core/kernel/values.hpp>

namespace opflow::opencl {

using code::Term;
using code::Values;

/// What a kernel is generated from.
struct KernelJob {
  const kernel::Kernel& kernel;
  /// For each output, the input that it overwrites, or -1.
  const std::vector<int>& replaces;
  const ReferenceElement& element;
  DType precision;
  /// Those of all the mesh's blocks, and the position of `element` among them.
  const std::vector<const ReferenceElement*>& elements;
  int block;
  /// Whether its arrays are too large to stay in a CPU's caches from one kernel to the next.
  bool is_large = false;
  /// Whether it leaves much of a GPU idle, so that a launch takes as long as one work-group.
  bool is_small = false;
  /// Whether a GPU would wait long for a few curved elements, beside the time that all the others take.
  bool has_few_curved = false;

  KernelJob with(const kernel::Kernel& other) const {
    return {other, replaces, element, precision, elements, block, is_large, is_small, has_few_curved};
  }
};

/// A kernel, and all that is needed to launch it on any mesh with the same shapes.
struct GeneratedKernel {
  struct Parameter {
    enum class Role : std::uint8_t {
      Input,     ///< A buffer, or a number.
      Output,    ///< It is also the input that it replaces, if any.
      Partials,  ///< For a reduced output: [work-group][component].
      Links,
      Constants,
      Indices,
      Groups,        ///< For Kernel::only_at, by row: which of its range's work-groups is meant.
      FirstElement,  ///< It counts from the start of the kernel's own segment, as does the next.
      EndElement,
      FirstRow,     ///< That of Partials or Groups for the launch's first work-group.
      Slots,        ///< The size of a block's segments, with their padding.
      CurvedSlots,  ///< The same where only its curved group has the array.
      Pages,        ///< Of a sparse input: where each page of the kernel's block starts, in vectors of lanes.
    };
    Role role;
    /// Among the kernel's inputs or outputs, or the mesh's blocks.
    int position = 0;
  };

  code::Procedure procedure;
  std::vector<Parameter> parameters;
  /// Matrices and tables, in the order in which the kernel reads them.
  std::vector<double> constants;
  std::vector<std::int32_t> indices;
  int elements_per_group = 1;
  /// Whether it is best launched together with those for the mesh's other groups.
  bool joins_others = false;
};

/// any() and all() need no partial results: whoever finds an exception writes the answer.
inline bool is_flag(Function reduction) { return reduction == Function::And || reduction == Function::Or; }

/// Where in its element a work-item is.
struct Cursor {
  /// A node or a quadrature point. Those on faces are counted through all faces.
  Term point = 0;
  Term face = 0;
  Term node_on_face = 0;
  /// The step of the sweep, counted through all its faces, and the entry of the products that it reads.
  Term step = 0;
  Term row = 0;
  /// Whether the point is the work-item's own. Absent if it always is.
  std::optional<Term> exists;
};

/// Parameters are declared as they are first used.
class MemoryAccess {
 public:
  using Role = GeneratedKernel::Parameter::Role;

  MemoryAccess(const KernelJob& job, const Layout& layout, code::Builder& code, GeneratedKernel& generated)
      : job_(job), layout_(layout), code_(code), generated_(generated) {}

  Term parameter(Role role, int position = 0);
  /// Adds to the kernel's constants, and gives a pointer to them that is aligned for any access.
  Term constants(const std::vector<double>& values);
  Term indices(const std::vector<int>& values);

  /// The input that a part or a trace reads.
  int input_of(Id id) const;

  /// The work-item's bundle of elements, which the members below address.
  void set_bundle(const Term& bundle) { bundle_ = bundle; }
  /// Lets interior traces of a value read a private array of it.
  void hold_on_nodes(Id value, const Term& array) { held_.insert_or_assign(value, array); }
  /// A part, a trace, a table or one point's value.
  Term read(Id id, const Cursor& cursor);
  /// The component that lies `further` behind that of a part.
  Term read_behind(Id part, const Term& further, const Term& point);
  /// Finds the neighbours whose arrays `id` reads, ahead of the loop over a face's nodes.
  void find_neighbours(Id id, const Term& face);
  void write(int output, const Cursor& cursor, const std::vector<Term>& components);
  /// Whether an output's stores bypass the cache.
  bool streams(int output) const;

  /// Prefetches what the next bundle will read through one of its faces, counted through all lanes.
  void prefetch_next_neighbour(int input, const Term& face);
  void prefetch(const Term& pointer) { code_.add({code::Statement::Kind::Prefetch, {pointer}}); }
  Term bundle_of_output(int output);

  /// The start of the bundle's share of an input, and its length in entries.
  std::pair<Term, int> bundle_of_input(int input);

 private:
  const ArrayType& input_type(int input) const {
    return job_.kernel.graph.definition(job_.kernel.inputs[input]).type;
  }
  ArrayLayout layout_of(const ArrayType& type) const { return {layout_, type, job_.element}; }
  code::Type pointer_to(const ArrayType& type, code::Memory memory) const;
  code::Type parameter_type(Role role, int position) const;

  /// In vectors of lanes from the start of the buffer.
  Term segment_start(const ArrayType& type, int block);
  Term bundle_start(const Term& array, const ArrayType& type, const Term& bundle);
  Term link(const Term& face, int lane);
  /// What `of` gives for the block and the layout of the neighbour behind a link.
  Term by_neighbour(const Term& link, const ArrayType& type,
                    const std::function<Term(int, const ArrayLayout&)>& of);
  Term neighbour_bundle_start(int input, const Term& link, const Term& bundle);
  /// Where the neighbour's entries start, and the run of a component as it lies from there.
  std::pair<Term, ArrayLayout::Run> neighbour_run(int input, int component, const Term& face, int lane);
  /// An entry of neighbour_points(), in one of the LinkRows.
  Term face_point(Extent stored, const Term& row, const Term& point_on_face);
  Term entry(const Term& start, const ArrayType& type, const ArrayLayout::Run& run, const Term& point,
             int component, int lanes_apart = 1);
  Term read_exterior(int input, int component, const Cursor& cursor);
  Term read_table(const kernel::Value& table, const Term& point);

  const KernelJob& job_;
  Layout layout_;
  code::Builder& code_;
  GeneratedKernel& generated_;
  LinkRows rows_{job_.elements};
  Term bundle_ = 0;
  std::map<std::pair<Role, int>, Term> parameters_;
  std::map<int, Term> tables_;
  std::map<Id, Term> held_;
  std::map<Extent, Term> face_points_;
};

}  // namespace opflow::opencl
