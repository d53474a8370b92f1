#include <opflow/arrays/loop/integer_set.hpp>

#include <algorithm>
#include <mutex>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <isl/aff.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow::loop {

/// An argument for isl, which counts references without atomics. It holds the lock of isl's one context until
/// the end of the statement that it is made in.
template <class T>
struct Locked {
  std::unique_lock<std::recursive_mutex> lock;
  T* object;
  operator T*() const { return object; }
};

namespace {

/// Also for a function that keeps a bare pointer from one statement to the next. Neither the lock nor the
/// context is ever destroyed, because static kernels may outlive any other static object.
std::unique_lock<std::recursive_mutex> lock_isl() {
  static auto* const mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

isl_ctx* isl_context() {
  static isl_ctx* const context = [] {
    isl_ctx* made = isl_ctx_alloc();
    isl_options_set_on_error(made, ISL_ON_ERROR_CONTINUE);
    return made;
  }();
  return context;
}

template <class T>
std::shared_ptr<T> owning(T* object, T* (*release)(T*)) {
  if (!object) {
    const char* message = isl_ctx_last_error_msg(isl_context());
    ensure(false, fmt::format("isl succeeds, but it says: {}", message ? message : "nothing"));
  }
  return {object, [release](T* last) {
            const auto lock = lock_isl();
            release(last);
          }};
}

bool truth_of(isl_bool answer) {
  ensure(answer != isl_bool_error, "isl answers a question");
  return answer == isl_bool_true;
}

Locked<isl_set> everything() {
  return {lock_isl(), isl_set_universe(isl_space_params_alloc(isl_context(), 0))};
}
Locked<isl_id> id_of(const std::string& name) {
  return {lock_isl(), isl_id_alloc(isl_context(), name.c_str(), nullptr)};
}
Locked<isl_val> val_of(std::int64_t value) { return {lock_isl(), isl_val_int_from_si(isl_context(), value)}; }

/// None for an infinity or a NaN.
std::optional<std::int64_t> whole_of(isl_val* taken) {
  const auto value = owning(taken, isl_val_free);
  if (!truth_of(isl_val_is_int(taken))) return std::nullopt;
  if (isl_val_cmp_si(taken, INT64_MAX) > 0 || isl_val_cmp_si(taken, -INT64_MAX) < 0) return std::nullopt;
  return isl_val_get_num_si(taken);
}

/// Makes dimensions of the parameters `indices`.
isl_set* unbind(isl_set* set, const Names& indices) {
  isl_id_list* ids = isl_id_list_alloc(isl_context(), static_cast<int>(indices.size()));
  for (const std::string& index : indices) ids = isl_id_list_add(ids, id_of(index));
  isl_space* space = isl_space_set_alloc(isl_context(), 0, indices.size());
  return isl_set_unbind_params(set, isl_multi_id_from_id_list(space, ids));
}

Function function_of(isl_ast_expr_op_type type) {
  switch (type) {
    case isl_ast_expr_op_and:
    case isl_ast_expr_op_and_then: return Function::And;
    case isl_ast_expr_op_or:
    case isl_ast_expr_op_or_else: return Function::Or;
    case isl_ast_expr_op_max: return Function::Max;
    case isl_ast_expr_op_min: return Function::Min;
    case isl_ast_expr_op_minus: return Function::Negate;
    case isl_ast_expr_op_add: return Function::Add;
    case isl_ast_expr_op_sub: return Function::Subtract;
    case isl_ast_expr_op_mul: return Function::Multiply;
    case isl_ast_expr_op_div:
    case isl_ast_expr_op_fdiv_q:
    case isl_ast_expr_op_pdiv_q: return Function::FloorDivide;
    case isl_ast_expr_op_pdiv_r:
    case isl_ast_expr_op_zdiv_r: return Function::Modulo;
    case isl_ast_expr_op_cond:
    case isl_ast_expr_op_select: return Function::Where;
    case isl_ast_expr_op_eq: return Function::Equal;
    case isl_ast_expr_op_le: return Function::LessEqual;
    case isl_ast_expr_op_lt: return Function::Less;
    case isl_ast_expr_op_ge: return Function::GreaterEqual;
    case isl_ast_expr_op_gt: return Function::Greater;
    default: unreachable();
  }
}

/// isl writes true and false as 1 and 0.
Expr as_condition(const Expr& e) {
  return e.op() == Op::Literal ? Expr(e.attribute().as<std::int64_t>() != 0) : e;
}

Expr from_syntax(isl_ast_expr* taken) {
  const auto node = owning(taken, isl_ast_expr_free);
  if (isl_ast_expr_get_type(taken) == isl_ast_expr_id)
    return {Op::Input,
            {},
            std::string(isl_id_get_name(owning(isl_ast_expr_get_id(taken), isl_id_free).get())),
            {}};
  if (isl_ast_expr_get_type(taken) == isl_ast_expr_int) {
    if (const auto value = whole_of(isl_ast_expr_get_val(taken))) return *value;
    throw InputError("loop kernel", "an index needs more than 64 bits", "use smaller numbers");
  }
  const isl_ast_expr_op_type type = isl_ast_expr_op_get_type(taken);
  const Function f = function_of(type);
  std::vector<Expr> operands;
  for (int i = 0; i < isl_ast_expr_op_get_n_arg(taken); ++i) {
    const Expr operand = from_syntax(isl_ast_expr_op_get_arg(taken, i));
    operands.push_back(is_logical(f) || (f == Function::Where && i == 0) ? as_condition(operand) : operand);
    if (std::ssize(operands) == arity(f) && i + 1 < isl_ast_expr_op_get_n_arg(taken))
      operands = {Expr(Op::Pointwise, operands, f, {})};
  }
  if (type == isl_ast_expr_op_pdiv_q || type == isl_ast_expr_op_pdiv_r)
    operands[0] = Expr(Op::Annotate, {operands[0]}, Type(), {});
  return {Op::Pointwise, std::move(operands), f, {}};
}

}  // namespace

Affine::Affine(isl_pw_aff* owned, std::nullptr_t) : raw_(owning(owned, isl_pw_aff_free)) {}

Affine::Affine(std::int64_t value) : Affine(isl_pw_aff_val_on_domain(everything(), val_of(value)), nullptr) {}

Locked<isl_pw_aff> Affine::copy() const { return {lock_isl(), isl_pw_aff_copy(raw_.get())}; }

Affine Affine::named(const std::string& name) {
  return Affine(isl_pw_aff_param_on_domain_id(everything(), id_of(name)), nullptr);
}

Affine operator+(const Affine& a, const Affine& b) {
  return Affine(isl_pw_aff_add(a.copy(), b.copy()), nullptr);
}

Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }

Affine operator*(const Affine& a, std::int64_t factor) {
  return Affine(isl_pw_aff_scale_val(a.copy(), val_of(factor)), nullptr);
}

Affine operator/(const Affine& a, std::int64_t divisor) {
  if (divisor < 0) return a * -1 / -divisor;
  return Affine(isl_pw_aff_floor(isl_pw_aff_scale_down_val(a.copy(), val_of(divisor))), nullptr);
}

Affine smaller(const Affine& a, const Affine& b) { return a.on(a <= b).or_else(b); }
Affine larger(const Affine& a, const Affine& b) { return a.on(b <= a).or_else(b); }

Set operator<=(const Affine& a, const Affine& b) { return Set(isl_pw_aff_nonneg_set((b - a).copy())); }

Set same(const Affine& a, const Affine& b) { return Set(isl_pw_aff_zero_set((b - a).copy())); }

Affine Affine::on(const Set& where) const {
  return Affine(isl_pw_aff_intersect_params(copy(), where.copy()), nullptr);
}

Affine Affine::or_else(const Affine& other) const {
  const Affine rest = other.on(Set() - Set(isl_pw_aff_domain(copy())));
  return Affine(isl_pw_aff_coalesce(isl_pw_aff_union_add(copy(), rest.copy())), nullptr);
}

std::vector<std::pair<Set, Affine>> Affine::pieces() const {
  const auto lock = lock_isl();
  std::vector<std::pair<Set, Affine>> all;
  const auto add = [](isl_set* where, isl_aff* formula, void* to) {
    static_cast<decltype(all)*>(to)->emplace_back(Set(where), Affine(isl_pw_aff_from_aff(formula), nullptr));
    return isl_stat_ok;
  };
  isl_pw_aff_foreach_piece(raw_.get(), add, &all);
  return all;
}

Expr Affine::expr(const Set& context) const {
  const auto lock = lock_isl();
  const Affine simple(isl_pw_aff_coalesce(isl_pw_aff_gist_params(copy(), context.copy())), nullptr);
  if (truth_of(isl_pw_aff_is_empty(simple.raw_.get()))) return 0;
  isl_set* aligned = isl_set_align_params(context.copy(), isl_pw_aff_get_space(simple.raw_.get()));
  isl_pw_aff* value = isl_pw_aff_align_params(simple.copy(), isl_set_get_space(aligned));
  const auto build = owning(isl_ast_build_from_context(aligned), isl_ast_build_free);
  return from_syntax(isl_ast_build_expr_from_pw_aff(build.get(), value));
}

Set::Set(isl_set* owned) : raw_(owning(owned, isl_set_free)) {}

Set::Set() : Set(everything()) {}

Locked<isl_set> Set::get() const { return {lock_isl(), raw_.get()}; }
Locked<isl_set> Set::copy() const { return {lock_isl(), isl_set_copy(raw_.get())}; }

Set Set::nothing() { return Set() - Set(); }

std::optional<Set> Set::read(const Names& names, const std::string& constraints) {
  const auto lock = lock_isl();
  const std::string text = fmt::format("[{}] -> {{ : {} }}", fmt::join(names, ", "), constraints);
  isl_set* set = isl_set_read_from_str(isl_context(), text.c_str());
  if (!set) return std::nullopt;
  const Set read(set);
  return truth_of(isl_set_is_params(set)) ? std::optional(read) : std::nullopt;
}

Set Set::of(const LoopParameters& values) {
  Set all;
  for (const auto& [name, value] : values) all = all & same(Affine::named(name), value);
  return all;
}

Set Set::between(const Affine& first, const Affine& value, const Affine& last) {
  return (first <= value) & (value <= last);
}

Set operator&(const Set& a, const Set& b) { return Set(isl_set_intersect(a.copy(), b.copy())); }

Set operator|(const Set& a, const Set& b) { return Set(isl_set_coalesce(isl_set_union(a.copy(), b.copy()))); }

Set operator-(const Set& a, const Set& b) {
  return Set(isl_set_coalesce(isl_set_subtract(a.copy(), b.copy())));
}

bool Set::empty() const { return truth_of(isl_set_is_empty(get())); }

bool Set::within(const Set& other) const { return truth_of(isl_set_is_subset(get(), other.get())); }

bool Set::bounds(const Names& indices) const {
  return truth_of(isl_set_is_bounded(Set(unbind(copy(), indices)).get()));
}

Names Set::names() const {
  const auto lock = lock_isl();
  Names used;
  for (int i = 0; i < isl_set_dim(raw_.get(), isl_dim_param); ++i)
    if (truth_of(isl_set_involves_dims(raw_.get(), isl_dim_param, i, 1)))
      used.emplace_back(isl_set_get_dim_name(raw_.get(), isl_dim_param, i));
  return used;
}

Set Set::without(const Names& names) const {
  const auto lock = lock_isl();
  isl_set* rest = copy();
  for (const std::string& name : names) rest = isl_set_project_out_param_id(rest, id_of(name));
  return Set(isl_set_drop_unused_params(isl_set_coalesce(rest)));
}

Set Set::only(const Names& kept) const {
  Names others = names();
  std::erase_if(others, [&](const std::string& name) { return std::ranges::count(kept, name) > 0; });
  return without(others);
}

Set Set::ignoring(const std::string& name) const {
  const int at = isl_set_find_dim_by_name(get(), isl_dim_param, name.c_str());
  return at < 0 ? *this : Set(isl_set_drop_constraints_involving_dims(copy(), isl_dim_param, at, 1));
}

Set Set::renamed(const std::function<std::string(const std::string&)>& new_name) const {
  const auto lock = lock_isl();
  isl_set* set = isl_set_drop_unused_params(copy());
  for (int i = 0; i < isl_set_dim(set, isl_dim_param); ++i) {
    isl_id* id = id_of(new_name(isl_set_get_dim_name(set, isl_dim_param, i)));
    set = isl_set_set_dim_id(set, isl_dim_param, i, id);
  }
  return Set(set);
}

Set Set::renamed(const std::string& from, const std::string& to) const {
  return renamed([&](const std::string& name) { return name == from ? to : name; });
}

Set Set::with(const std::string& name, const Affine& value) const {
  return (*this & same(Affine::named(name), value)).without({name});
}

std::vector<Set> Set::parts() const {
  const auto lock = lock_isl();
  std::vector<Set> all;
  const auto add = [](isl_basic_set* part, void* to) {
    static_cast<decltype(all)*>(to)->push_back(Set(isl_set_from_basic_set(part)));
    return isl_stat_ok;
  };
  isl_set_foreach_basic_set(Set(isl_set_make_disjoint(isl_set_compute_divs(copy()))).raw_.get(), add, &all);
  return all;
}

std::optional<Range> Set::range(const Affine& value) const {
  const auto lock = lock_isl();
  const Set graph = *this & same(Affine::named("?"), value);
  const Set values(isl_set_project_out_all_params(unbind(graph.copy(), {"?"})));
  const auto first = whole_of(isl_set_dim_min_val(values.copy(), 0));
  const auto last = first ? whole_of(isl_set_dim_max_val(values.copy(), 0)) : std::nullopt;
  return last ? std::optional(Range{*first, *last}) : std::nullopt;
}

Affine Set::lowest(const Affine& value, const Names& known) const {
  Names kept = known;
  kept.emplace_back("?");
  const Set graph = (*this & same(Affine::named("?"), value)).only(kept);
  return Affine(isl_pw_aff_coalesce(isl_set_dim_min(unbind(graph.copy(), {"?"}), 0)), nullptr);
}

Affine Set::highest(const Affine& value, const Names& known) const { return lowest(value * -1, known) * -1; }

LoopParameters Set::example() const {
  const auto lock = lock_isl();
  const Names all = names();
  const auto point = owning(isl_set_sample_point(unbind(copy(), all)), isl_point_free);
  LoopParameters values;
  for (int i = 0; i < std::ssize(all); ++i)
    values[all[i]] = whole_of(isl_point_get_coordinate_val(point.get(), isl_dim_set, i)).value_or(INT64_MAX);
  return values;
}

double Set::count(const Names& indices) const {
  const Set points(isl_set_project_out_all_params(unbind(copy(), indices)));
  return isl_val_get_d(owning(isl_set_count_val(points.get()), isl_val_free).get());
}

Expr Set::expr(const Set& context) const {
  const auto lock = lock_isl();
  if (context.within(*this)) return Expr(true);
  const Set simple(isl_set_coalesce(isl_set_gist(isl_set_compute_divs(copy()), context.copy())));
  isl_set* aligned = isl_set_align_params(context.copy(), isl_set_get_space(simple.raw_.get()));
  isl_set* condition = isl_set_align_params(simple.copy(), isl_set_get_space(aligned));
  const auto build = owning(isl_ast_build_from_context(aligned), isl_ast_build_free);
  return as_condition(from_syntax(isl_ast_build_expr_from_set(build.get(), condition)));
}

}  // namespace opflow::loop
