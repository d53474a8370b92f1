// The structured level of the kernel IR: typed terms, loops and barriers, free of any one language's syntax.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include <opflow/core/expr/arithmetic.hpp>
#include <opflow/core/expr/function.hpp>

namespace opflow::code {

/// An image is read through the texture cache, by scalar entries and from its start.
enum class Memory : std::uint8_t { Private, Local, Global, GlobalReadOnly, Constant, Image };

/// What an array of `dtype` holds: a byte for a bool, and two reals for a complex number.
DType storage_of(DType dtype);

/// A scalar or a short vector, or a pointer to some.
struct Type {
  DType dtype = DType::Int32;
  int width = 1;
  std::optional<Memory> pointer;
};

/// Of a value of this type, or of what it points to. A bool is held as an int32.
int entry_bytes(const Type& type);

class Term {
 public:
  enum class Kind : std::uint8_t {
    Name,
    Literal,
    Apply,        ///< A pointwise function, with its meaning in expr/arithmetic.hpp.
    MultiplyAdd,  ///< a * b + c, which may round only once.
    Reciprocal,   ///< 1 / a within a unit in the last place. It may be NaN unless both are normal numbers.
    Convert,      ///< To the term's type. A scalar is repeated, and a pointer reinterpreted.
    Quotient,     ///< Of integers that are not negative.
    Remainder,
    Entry,      ///< pointer[index]
    Unaligned,  ///< The vector that starts at a pointer to scalars. It can be assigned to.
    Lane,       ///< One entry of a vector.
    Vector,
    AnyLane,
    GroupId,  ///< Along an axis, as is the next.
    LocalId,
  };

  struct Node {
    Kind kind;
    Type type;
    std::vector<Term> operands;
    Function function = {};
    kernel::Word literal = {};
    std::string name;
    /// Whether an Apply is known not to overflow, which lets a compiler simplify addresses and loops.
    bool is_index = false;
  };

  Term(int literal);
  explicit Term(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

  const Node* operator->() const { return node_.get(); }
  Term operator[](const Term& index) const;

 private:
  std::shared_ptr<const Node> node_;
};

Term literal(kernel::Word value, const Type& type);
Term apply(Function f, std::vector<Term> operands);
Term multiply_add(const Term& a, const Term& b, const Term& c);
Term reciprocal(const Term& a);
Term convert(const Term& value, const Type& type);
/// The same address, seen as holding vectors of another width.
Term with_width(const Term& pointer, int width);
Term lane(const Term& vector, int index);
Term vector(std::vector<Term> lanes);
Term any_lane(const Term& mask);
Term unaligned(const Term& pointer, int width);
Term group_id(int axis = 0);
Term local_id(int axis = 0);

// Index and pointer arithmetic, which must not overflow. Literals fold, and an int32 with an int64 is an
// int64.
Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, int b);
Term operator%(const Term& a, int b);
Term operator<(const Term& a, const Term& b);

struct Statement {
  enum class Kind : std::uint8_t {
    Let,       ///< name, value
    Variable,  ///< name, initial value
    Array,     ///< name, size
    Assign,    ///< target, value
    Stream,    ///< pointer, value. A store that will not be read again soon.
    Loop,      ///< counter, begin, end, stride
    If,        ///< condition
    Block,
    Barrier,      ///< Orders a group's accesses to local memory.
    FullBarrier,  ///< To global memory too.
    Call,         ///< name of a subroutine, arguments
    Return,
    Prefetch,  ///< pointer
    /// A warp's product of eight rows by four columns in float64, for one operand or for two:
    /// the matrix entry, then for each operand its value and its two sums.
    MatrixMultiply,
  };

  Kind kind;
  std::vector<Term> terms;
  std::vector<Statement> body;
  /// For a loop: 0 leaves it to the compiler.
  int unroll = 0;
};

struct Subroutine {
  std::string name;
  std::vector<Term> parameters;
  std::vector<Statement> body;
};

/// Work-items along each axis.
using GroupShape = std::array<int, 3>;

/// A kernel's entry point.
struct Procedure {
  std::vector<Term> parameters;
  GroupShape group_shape{1, 1, 1};
  /// For each work-item; 0 leaves it to the compiler.
  int register_limit = 0;
  /// Whether one pointer may reach what another writes.
  bool may_alias = false;
  std::vector<Statement> body;
  /// Each comes after those that it calls.
  std::vector<Subroutine> subroutines;

  int group_size() const { return group_shape[0] * group_shape[1] * group_shape[2]; }
};

/// Appends statements to the innermost open block. Names are a hint plus a number.
class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(int group_size) : Builder(GroupShape{group_size, 1, 1}) {}
  explicit Builder(const GroupShape& shape) : procedure_{.group_shape = shape}, open_(1) {}

  int group_size() const { return procedure_.group_size(); }
  Term parameter(const std::string& hint, const Type& type);
  /// Names a value. Names and literals come back as they are.
  Term let(const std::string& hint, const Term& value);
  /// Like let(), but reuses the name of an equal term in scope, so what it reads must not have changed.
  Term share(const std::string& hint, const Term& value);
  Term variable(const std::string& hint, const Term& initial);
  Term array(const std::string& hint, const Type& entry, int size, Memory memory = Memory::Private);
  /// Local memory that all who give this hint share, and which is as large as any of them asks. Each puts a
  /// barrier before its first write.
  Term scratch(const std::string& hint, const Type& entry, int size);

  void assign(const Term& target, const Term& value) { add({Statement::Kind::Assign, {target, value}}); }
  void barrier() { add({Statement::Kind::Barrier}); }
  void add(Statement statement) { open_.back().statements.push_back(std::move(statement)); }

  void block(const Body& body) { nest({Statement::Kind::Block}, body); }
  void when(const Term& condition, const Body& body) { nest({Statement::Kind::If, {condition}}, body); }
  /// Counts from 0. The body of a single pass gets the literal 0.
  void loop(const std::string& hint, int count, int unroll, const std::function<void(const Term&)>& body);
  /// The counter has the wider dtype of `begin` and `end`. The stride is positive.
  void loop(const std::string& hint, const Term& begin, const Term& end, const Term& stride,
            const std::function<void(const Term&)>& body, int unroll = 1);

  /// Gives its name. The body sees only its parameters, so local memory must be among them.
  Term subroutine(const std::string& hint, const std::vector<Type>& parameters,
                  const std::function<void(const std::vector<Term>&)>& body);
  void call(const Term& subroutine, std::vector<Term> arguments);

  Procedure finish();

 private:
  struct Scope {
    std::vector<Statement> statements;
    std::map<std::string, Term> shared;
  };

  Term fresh_name(const std::string& hint, const Type& type);
  void nest(Statement statement, const Body& body);

  Procedure procedure_;
  std::vector<Scope> open_;
  std::map<std::string, int> name_uses_;
  /// The position of each declaration in the outermost scope.
  std::map<std::pair<std::string, DType>, std::size_t> scratch_;
};

}  // namespace opflow::code
