// A bool is an int: 0 or 1 alone, and 0 or -1 in a vector, as OpenCL's own comparisons give it.
#include <opflow/backends/opencl/printer.hpp>

#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/backends/opencl/prelude.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>

namespace opflow::opencl {
namespace {

using code::Memory;
using code::Statement;
using code::Term;

std::string_view scalar_name(DType dtype) {
  constexpr std::array<std::string_view, 11> kNames{"int",    "char", "short", "int",   "long",  "uchar",
                                                    "ushort", "uint", "ulong", "float", "double"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

/// The signed integer of the same size, which vector comparisons give and selections take.
DType mask_of(DType dtype) {
  if (dtype == DType::Bool) return DType::Int32;
  const int size = size_of(dtype);
  return size == 1 ? DType::Int8 : size == 2 ? DType::Int16 : size == 4 ? DType::Int32 : DType::Int64;
}

std::string_view qualifier(Memory memory) {
  constexpr std::array<std::string_view, 5> kNames{"", "local ", "global ", "global const ", "constant "};
  return kNames.at(static_cast<std::size_t>(memory));
}

std::string_view infix(Function f) {
  if (f == Function::And || f == Function::Or) return f == Function::And ? "&" : "|";
  const bool is_spelled_alike = is_comparison(f) || f == Function::Add || f == Function::Subtract ||
                                f == Function::Multiply || f == Function::Divide;
  return is_spelled_alike ? name(f) : "";
}

std::string_view builtin(Function f) {
  switch (f) {
    case Function::Negate: return "negate";
    case Function::Add: return "add";
    case Function::Subtract: return "subtract";
    case Function::Multiply: return "multiply";
    case Function::FloorDivide: return "floor_divide";
    case Function::Modulo: return "modulo";
    case Function::Power: return "pow";
    case Function::Abs: return "fabs";
    default: return name(f);
  }
}

class Printer {
 public:
  std::string procedure(const code::Procedure& procedure) {
    for (const auto& [name, parameters, body] : procedure.subroutines) {
      body_ += fmt::format("\nstatic void {}({}) {{\n", name,
                           parameters.empty() ? "void" : declarations(parameters, ""));
      statements(body, 1);
      body_ += "}\n";
    }
    const std::string subroutines = std::exchange(body_, {});
    const std::string parameters = declarations(procedure.parameters, procedure.may_alias ? "" : "restrict ");
    statements(procedure.body, 1);
    // NVIDIA's compiler ignores a limit on registers if it is told the size of the group.
    const std::string attribute = procedure.register_limit > 0
                                      ? ""
                                      : fmt::format("__attribute__((reqd_work_group_size({}))) ",
                                                    fmt::join(procedure.group_shape, ", "));
    return fmt::format(
        "{}#pragma OPENCL FP_CONTRACT OFF\n{}{}\nkernel {}void "
        "{}({}) {{\n{}}}\n",
        uses_double_ ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "", fmt::join(helpers_, ""),
        subroutines, attribute, kEntryPoint, parameters, body_);
  }

 private:
  std::string declarations(const std::vector<Term>& parameters, std::string_view promise) {
    const auto declaration = [&](const Term& p) {
      const bool is_pointer = p->type.pointer && p->type.pointer != Memory::Image;
      return fmt::format("\n    {} {}{}", type(p->type), is_pointer ? promise : "", p->name);
    };
    return fmt::to_string(fmt::join(mapped(parameters, declaration), ","));
  }

  std::string type(const code::Type& t) {
    if (t.pointer == Memory::Image) return "read_only image1d_buffer_t";
    uses_double_ |= t.dtype == DType::Float64;
    const std::string value =
        fmt::format("{}{}", scalar_name(t.dtype), t.width == 1 ? "" : std::to_string(t.width));
    return t.pointer ? fmt::format("{}{}*", qualifier(*t.pointer), value) : value;
  }

  std::string literal(const Term& term) {
    const DType dtype = term->type.dtype;
    const auto [real, integer] =
        std::pair(kernel::to_double(term->literal, dtype), is_real(dtype) ? 0 : term->literal.integer);
    std::string text;
    if (dtype == DType::Bool)
      text = integer == 0 ? "0" : term->type.width == 1 ? "1" : "-1";
    else if (!is_real(dtype))
      text = integer >= 0 && integer < 1 << 30 ? std::to_string(integer)
                                               : fmt::format("{:#x}ul", static_cast<std::uint64_t>(integer));
    else if (!std::isfinite(real))
      text = std::isnan(real) ? "NAN" : real < 0 ? "-INFINITY" : "INFINITY";
    else
      text = dtype == DType::Float64 ? fmt::format("{}", real) : fmt::format("{}", static_cast<float>(real));
    if (is_real(dtype) && std::isfinite(real))
      text += fmt::format("{}{}", text.find_first_of(".e") == std::string::npos ? ".0" : "",
                          dtype == DType::Float32 ? "f" : "");

    const std::string name = type({dtype});
    const bool has_type = is_real(dtype) ? std::isfinite(real) : name == "int" && !text.ends_with('l');
    if (!has_type) text = fmt::format("({}){}", name, text);
    return term->type.width == 1 ? text : fmt::format("({})({})", type(term->type), text);
  }

  /// Parenthesized unless it binds tightly, so that no sign or operator can merge with its neighbour.
  std::string operand(const Term& term) {
    const std::string text = expression(term);
    const bool tight = term->kind == Term::Kind::Name || term->kind == Term::Kind::Entry ||
                       term->kind == Term::Kind::Lane ||
                       (term->kind == Term::Kind::Literal && text[0] != '-');
    return tight ? text : "(" + text + ")";
  }

  std::string call(std::string_view function, const std::vector<Term>& arguments) {
    const auto texts = mapped(arguments, [&](const Term& argument) { return expression(argument); });
    return fmt::format("{}({})", function, fmt::join(texts, ", "));
  }

  std::string helper(std::string_view name, std::string_view body, const std::vector<Term>& arguments,
                     bool is_seldom = false) {
    const std::string t = type(arguments[0]->type), full = fmt::format("{}_{}", name, t);
    helpers_.insert(define_function(full, t, arguments.size(), body, is_seldom));
    return call(full, arguments);
  }

  std::string resize_mask(const std::string& mask, DType from, DType to, int width) {
    return width == 1 || mask_of(from) == mask_of(to)
               ? mask
               : fmt::format("convert_{}({})", type({mask_of(to), width}), mask);
  }

  std::string application(const Term& term) {
    const Function f = term->function;
    const std::vector<Term>& in = term->operands;
    const auto [dtype, width, pointer] = in.back()->type;
    if (f == Function::Where)
      return fmt::format("{} ? {} : {}", resize_mask(operand(in[0]), DType::Bool, dtype, width),
                         operand(in[1]), operand(in[2]));
    if (const auto body = term->is_index ? std::nullopt : function_body(f, in.back()->type))
      return helper(builtin(f), *body, in, /*is_seldom=*/f == Function::LogMean);
    if (f == Function::Divide && dtype == DType::Float64 && width == 1 &&
        in[0]->kind == Term::Kind::Literal && in[0]->literal.real == 1)
      return helper("reciprocal", reciprocal_body(/*for_any=*/true), {in[1]});
    if (f == Function::Negate || f == Function::Not) return (f == Function::Not ? "!" : "-") + operand(in[0]);
    const std::string text = infix(f).empty()
                                 ? call(builtin(f), in)
                                 : fmt::format("{} {} {}", operand(in[0]), infix(f), operand(in[1]));
    return is_predicate(f) ? resize_mask(text, dtype, DType::Bool, width) : text;
  }

  std::string conversion(const Term& term) {
    const Term& value = term->operands[0];
    const code::Type &from = value->type, &to = term->type;
    if (to.pointer) return fmt::format("({}){}", type(to), operand(value));
    if (from.width != to.width)
      return fmt::format("({})({}{})", type(to), to.dtype == DType::Bool ? "-" : "", operand(value));
    if (to.dtype == DType::Bool)
      return expression(code::apply(Function::NotEqual, {value, code::literal({}, from)}));
    if (is_real(from.dtype) && !is_real(to.dtype)) {
      // NVIDIA's saturation does not turn NaN into 0.
      const Term number = code::apply(
          Function::Where, {code::apply(Function::IsNan, {value}), code::literal({}, from), value});
      return fmt::format("convert_{}_sat({})", type(to), expression(number));
    }
    if (to.width == 1) return fmt::format("({}){}", type(to), operand(value));
    return fmt::format("convert_{}({}{})", type(to), from.dtype == DType::Bool ? "-" : "", operand(value));
  }

  std::string image_entry(const Term& entry) {
    const std::string t = type(entry->type);
    helpers_.insert(define_image_read(t, code::entry_bytes(entry->type)));
    return call("image_" + t, entry->operands);
  }

  std::string vector(const Term& term) {
    std::vector<std::string> lanes;
    for (const Term& lane : term->operands) {
      const bool is_load =
          lane->kind == Term::Kind::Entry && lane->operands[0]->type.pointer == Memory::GlobalReadOnly;
      if (is_load) helpers_.insert(define_lane_load());
      lanes.push_back(is_load ? fmt::format("LANE({}, {})", type(lane->type), expression(lane))
                              : expression(lane));
    }
    return fmt::format("({})({})", type(term->type), fmt::join(lanes, ", "));
  }

  std::string expression(const Term& term) {
    const std::vector<Term>& in = term->operands;
    switch (term->kind) {
      case Term::Kind::Name: return term->name;
      case Term::Kind::Literal: return literal(term);
      case Term::Kind::Apply: return application(term);
      case Term::Kind::Reciprocal:
        return helper("plain_reciprocal",
                      term->type.dtype == DType::Float64 && term->type.width == 1
                          ? reciprocal_body(/*for_any=*/false)
                          : "return (T)1 / a;",
                      term->operands);
      case Term::Kind::MultiplyAdd:
        return helper("multiply_add", "#pragma OPENCL FP_CONTRACT ON\n  return a * b + c;", in);
      case Term::Kind::Convert: return conversion(term);
      // Unsigned, so that a power of two becomes one shift or one mask.
      case Term::Kind::Quotient:
      case Term::Kind::Remainder:
        return fmt::format("({0})((u{0}){1} {2} {3})", term->type.dtype == DType::Int64 ? "long" : "int",
                           operand(in[0]), term->kind == Term::Kind::Quotient ? '/' : '%', operand(in[1]));
      case Term::Kind::Unaligned: return fmt::format("vload{}(0, {})", term->type.width, expression(in[0]));
      case Term::Kind::Entry:
        if (in[0]->type.pointer == Memory::Image) return image_entry(term);
        return fmt::format("{}[{}]", operand(in[0]), expression(in[1]));
      case Term::Kind::Lane: return fmt::format("{}.s{:x}", operand(in[0]), in[1]->literal.integer);
      case Term::Kind::Vector: return vector(term);
      case Term::Kind::AnyLane: return call("any", in);
      case Term::Kind::GroupId: return call("(int)get_group_id", in);
      case Term::Kind::LocalId: return call("(int)get_local_id", in);
    }
    unreachable();
  }

  std::string matrix_multiply(const std::vector<Term>& terms) {
    std::vector<std::string> sums, values;
    for (std::size_t i = 1; i < terms.size(); ++i)
      (i % 3 == 1 ? values : sums)
          .push_back(fmt::format("\"{}d\"({})", i % 3 == 1 ? "" : "+", expression(terms[i])));
    return fmt::format(R"(asm("mma.sync.aligned.{};" : {} : {}, "d"({}));)",
                       values.size() == 2
                           ? "m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3}"
                           : "m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1}",
                       fmt::join(sums, ", "), fmt::join(values, ", "), expression(terms[0]));
  }

  std::string prefetch(const Term& pointer) {
    helpers_.insert(define_prefetch());
    return call("PREFETCH", {pointer}) + ";";
  }

  std::string stream(const Term& pointer, const Term& value) {
    const std::string t = type(value->type);
    helpers_.insert(define_stream(t, value->type));
    return call("stream_" + t, {code::with_width(pointer, value->type.width), value}) + ";";
  }

  /// The whole statement, or what comes before its body.
  std::string head(const Statement& statement) {
    const std::vector<Term>& terms = statement.terms;
    switch (statement.kind) {
      case Statement::Kind::Let:
        return fmt::format("{}{} {} = {};", terms[0]->type.pointer ? "" : "const ", type(terms[0]->type),
                           terms[0]->name, expression(terms[1]));
      case Statement::Kind::Variable:
        return fmt::format("{} {} = {};", type(terms[0]->type), terms[0]->name, expression(terms[1]));
      case Statement::Kind::Array: {
        const auto [dtype, width, memory] = terms[0]->type;
        return fmt::format("{}{} {}[{}]{};", qualifier(*memory), type({dtype, width}), terms[0]->name,
                           expression(terms[1]),
                           memory == Memory::Local ? " __attribute__((aligned(16)))" : "");
      }
      case Statement::Kind::Assign:
        if (terms[0]->kind == Term::Kind::Unaligned)
          return fmt::format("vstore{}({}, 0, {});", terms[0]->type.width, expression(terms[1]),
                             expression(terms[0]->operands[0]));
        return fmt::format("{} = {};", expression(terms[0]), expression(terms[1]));
      case Statement::Kind::Stream: return stream(terms[0], terms[1]);
      case Statement::Kind::Loop:
        return fmt::format("for ({4} {0} = {1}; {0} < {2}; {0} += {3}) {{", terms[0]->name,
                           expression(terms[1]), operand(terms[2]), expression(terms[3]),
                           type(terms[0]->type));
      case Statement::Kind::If: return fmt::format("if ({}) {{", expression(terms[0]));
      case Statement::Kind::Block: return "{";
      case Statement::Kind::Barrier: return "barrier(CLK_LOCAL_MEM_FENCE);";
      case Statement::Kind::FullBarrier: return "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
      case Statement::Kind::Call: return call(terms[0]->name, {terms.begin() + 1, terms.end()}) + ";";
      case Statement::Kind::Return: return "return;";
      case Statement::Kind::Prefetch: return prefetch(terms[0]);
      case Statement::Kind::MatrixMultiply: return matrix_multiply(terms);
    }
    unreachable();
  }

  void statements(const std::vector<Statement>& list, std::size_t depth) {
    const std::string indent(2 * depth, ' ');
    for (const Statement& statement : list) {
      if (statement.unroll > 0) body_ += fmt::format("{}#pragma unroll {}\n", indent, statement.unroll);
      const std::string text = head(statement);
      body_ += indent + text + "\n";
      if (!text.ends_with('{')) continue;
      statements(statement.body, depth + 1);
      body_ += indent + "}\n";
    }
  }

  std::string body_;
  std::set<std::string> helpers_;
  bool uses_double_ = false;
};

}  // namespace

Source print(const code::Procedure& procedure) {
  const int limit = procedure.register_limit;
  return {Printer().procedure(procedure), limit > 0 ? fmt::format("-cl-nv-maxrregcount={}", limit) : ""};
}

}  // namespace opflow::opencl
