// The dataflow level of the kernel IR: scalar values, each computed at every point of its extent.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include <opflow/core/expr/arithmetic.hpp>
#include <opflow/core/kernel/array.hpp>

namespace opflow {
struct HostFunction;
struct TypedCall;
}  // namespace opflow

namespace opflow::kernel {

/// A value's position in its graph. Operands have lower ids, so ascending order is an order of evaluation.
using Id = std::int32_t;

/// Comments give the operands, then the meaning of `index`.
enum class Kind : std::uint8_t {
  Constant,
  Array,       // its components, or a call's arrays; position among the graph's arrays
  Part,        // array; component
  Apply,       // arguments
  Convert,     // value
  Table,       // ; column of matrices[0], which has a row for each point
  InGroups,    // ; Groups. Whether the element is in one of them. Kernel::for_group() settles it.
  Interior,    // node value
  Exterior,    // node, element or face value: the neighbour's, or on a boundary the element's own
  At,          // value in memory; point. The value at one face or node, for the whole element.
  Partner,     // node value; 1 if weighted. Its value at the node that each row of matrices[0] selects, or
               // else the sum over a pair with that row's weights.
  Product,     // vectors. The sum of matrices[i] times operand i, within each element.
  OwnProduct,  // the first entry of a matrix row in memory, node values. Its columns go by node, then value.
  Fold,        // value; the extent over which `function` combines it, within each element

  Derivative,      // value; physical axis
  WeakDerivative,  // value; physical axis
  Projection,      // value on a volume grid
  Lift,            // face value, and on a curved mesh the same on a grid
  LineTerm,        // value; reference axis. matrices[0] times the value, over the jacobian.

  PointSource,  // uniform value; position among a Workspace's deltas. It is gone after gather_sources().
};

struct KindProperties {
  Linearity linearity = Linearity::Nonlinear;
  Locality locality = Locality::SamePoint;
  Effort effort = Effort::Free;
  /// Whether it is gone once the metric has been placed.
  bool needs_metric = false;
};

/// What holds whatever a value's function is, and an array's source.
KindProperties properties(Kind kind);

struct Value {
  Kind kind = Kind::Constant;
  DType dtype = DType::Float64;
  Extent extent = Extent::Uniform;
  Function function = {};
  int index = 0;
  Word constant = {};
  std::vector<Id> operands;
  std::vector<int> matrices;

  bool is(Function f) const { return kind == Kind::Apply && function == f; }
  bool is_pointwise() const { return kind == Kind::Apply || kind == Kind::Convert; }
  bool is_trace() const { return kind == Kind::Interior || kind == Kind::Exterior; }
  Locality locality() const { return properties(kind).locality; }
  /// Whether it is a matrix product or a fold, which combine the points of an element.
  bool spans_element() const { return locality() == Locality::Element; }
  Linearity linearity() const;
  bool is_slow_function() const { return kind == Kind::Apply && properties(function).effort == Effort::Slow; }
  Extent folded() const { return static_cast<Extent>(index); }
  bool operator==(const Value& other) const;
};

/// A constant matrix that all elements of a block share.
struct ElementMatrix {
  std::string name;
  /// Of a product's columns or a table's rows. A product on a grid has nodal columns, and on a face grid it
  /// applies the matrix to each face by itself.
  Extent extent;
  /// Builds an element's entries at their first use. An empty matrix stands for zeros.
  std::function<std::shared_ptr<const Matrix>(const ReferenceElement&)> entries_for;
  /// Kernel::for_group() sets them, in the matrices that the group uses.
  std::shared_ptr<const Matrix> entries = {};
};

/// How the value at a point follows from those at the nodes.
struct Interpolant {
  /// The one that holds the point. Absent if another rank has it.
  std::optional<std::int64_t> element;
  /// By node.
  std::vector<double> weights;
};

/// What one point source adds to a sparse array.
struct Deposit {
  /// The nodal values of Dirac's delta.
  std::shared_ptr<const Interpolant> delta;
  /// Components of the array that scales it, and of the one that it goes into.
  int amplitude;
  int component;
};

/// An array, and what its instruction needs to know.
struct ArrayDefinition : Array {
  int priority = 0;
  /// For Source::Reduced: how values combine, and the points that they are taken from.
  Function reduction = Function::Add;
  Extent over = Extent::Uniform;
  /// For Source::Called: a host function, or else a Callable and which of its results this is.
  std::shared_ptr<const HostFunction> function;
  std::shared_ptr<const TypedCall> call;
  int result = 0;
  /// For Source::Reduced, if it is a probe: the sum is over one element, with these weights.
  std::shared_ptr<const Interpolant> probe;
  /// For Source::Called, if it is sparse. Its operand is the array of their amplitudes.
  std::shared_ptr<const std::vector<Deposit>> deposits;
  /// For Source::Stored: whether it is too costly for a second kernel to compute it in place.
  bool is_always_read = false;
};

/// Values are only ever added. Equal ones share an id, and constants fold as they are made, so a pass
/// just builds what it wants and leaves the rest unreachable.
class Graph {
 public:
  const Value& operator[](Id id) const { return values_[id]; }
  Id size() const { return static_cast<Id>(values_.size()); }

  Id constant(Word word, DType dtype);
  Id constant(double number, DType dtype) { return constant(to_word(number, dtype), dtype); }
  /// Whether `id` is a constant of this value.
  bool equals(Id id, double number) const;

  /// Whether it is a Where whose condition holds for whole faces, as that of a boundary state does.
  bool chooses_by_face(Id id) const;

  /// The operands have one dtype, but for the condition of Where.
  Id apply(Function f, std::vector<Id> operands);
  Id add(Id a, Id b) { return apply(Function::Add, {a, b}); }
  Id subtract(Id a, Id b) { return apply(Function::Subtract, {a, b}); }
  Id multiply(Id a, Id b) { return apply(Function::Multiply, {a, b}); }
  Id where(Id condition, Id a, Id b) { return apply(Function::Where, {condition, a, b}); }
  Id convert(Id value, DType dtype);

  Id array(ArrayDefinition definition, std::vector<Id> operands = {});
  const ArrayDefinition& definition(Id array) const { return arrays_[values_[array].index]; }
  Id part(Id array, int component);
  std::vector<Id> parts(Id array);

  /// Matrices with one name are one matrix.
  int add_matrix(const ElementMatrix& matrix);
  const ElementMatrix& matrix(int index) const { return matrices_[index]; }
  /// Gives a matrix the entries that it has for this element.
  const Matrix& settle_matrix(int index, const ReferenceElement& element);

  /// Adds a value of any kind, simplified as the members above would.
  Id insert(Value value);

  /// The values that `roots` need, ascending. Those for which `stop` holds are listed but not entered.
  std::vector<Id> cone(std::span<const Id> roots, const std::function<bool(Id)>& stop = {}) const;

  /// Visits what `root` needs, operands first and depth first, so in an order that ids do not affect.
  /// `below` gives what an id needs; a visit must make `done` hold for it.
  static void walk(Id root, const std::function<bool(Id)>& done,
                   const std::function<std::vector<Id>(Id)>& below, const std::function<void(Id)>& visit);

  /// Gives a component of the array of that name, at one of the points.
  using PartReader = std::function<Word(const std::string& array, int component, std::size_t point)>;
  /// Computes pointwise `roots` on the host. The result is indexed by id * points + point.
  std::vector<Word> evaluate(std::span<const Id> roots, const PartReader& read, std::size_t points = 1) const;

  /// Rebuilds `roots` with values replaced, also inside the replacements.
  std::vector<Id> substitute(std::span<const Id> roots, const std::map<Id, Id>& replacements);

  /// Equal for graphs that were built alike, whatever their arrays are called.
  std::size_t hash() const;
  bool operator==(const Graph& other) const;

 private:
  struct Hash {
    std::size_t operator()(const Value& value) const;
  };

  Id intern(Value value);

  std::vector<Value> values_;
  std::unordered_map<Value, Id, Hash> ids_;
  std::vector<ArrayDefinition> arrays_;
  std::vector<ElementMatrix> matrices_;
};

}  // namespace opflow::kernel
