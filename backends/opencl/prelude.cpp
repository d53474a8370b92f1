#include <opflow/backends/opencl/prelude.hpp>

#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/backends/opencl/printer.hpp>

namespace opflow::opencl {
namespace {

/// PTX's streaming store of v at p, if it has one for the type.
std::string stream_in_ptx(const code::Type& t) {
  const int bytes = code::entry_bytes({t.dtype});
  if (bytes < 4 || bytes * t.width > 16) return "*p = v;";
  const char constraint = is_real(t.dtype) ? (bytes == 8 ? 'd' : 'f') : (bytes == 8 ? 'l' : 'r');
  std::vector<std::string> operands, values;
  for (int lane = 0; lane < t.width; ++lane) {
    operands.push_back(fmt::format("%{}", lane + 1));
    values.push_back(fmt::format("\"{}\"(v{})", constraint, t.width == 1 ? "" : fmt::format(".s{}", lane)));
  }
  return fmt::format(R"(asm volatile("st.global.cs{}.{}{} [%0], {};" :: "l"(p), {} : "memory");)",
                     t.width == 1 ? "" : fmt::format(".v{}", t.width), is_real(t.dtype) ? 'f' : 'b',
                     8 * bytes, t.width == 1 ? operands[0] : fmt::format("{{{}}}", fmt::join(operands, ", ")),
                     fmt::join(values, ", "));
}

/// A call of `function` on each `piece` lanes of its `arity` operands in turn.
std::string in_pieces(std::string_view function, int arity, int width, int piece) {
  if (width <= piece) return fmt::format("{}({})", function, arity == 1 ? "a" : "a, b");
  std::vector<std::string> calls;
  for (int first = 0; first < width; first += piece) {
    const std::string_view lanes = std::string_view("0123456789abcdef").substr(first, piece);
    calls.push_back(arity == 1 ? fmt::format("{}(a.s{})", function, lanes)
                               : fmt::format("{0}(a.s{1}, b.s{1})", function, lanes));
  }
  return fmt::format("(T)({})", fmt::join(calls, ", "));
}

/// `left f right` in an integer type T, wrapped around. C defines that only for unsigned types, and it
/// promotes a narrow scalar to a signed one.
std::string wrapped(std::string_view left, Function f, std::string_view right, const code::Type& type) {
  if (type.width == 1)
    return fmt::format("(T)(({0}){1} {2} ({0}){3})", size_of(type.dtype) == 8 ? "ulong" : "uint", left,
                       name(f), right);
  return fmt::format("as_T(as_{0}T({1}) {2} as_{0}T({3}))", is_signed(type.dtype) ? "u" : "", left, name(f),
                     right);
}

/// Whether the remainder r of a division by b has the wrong sign, so that the quotient was rounded up.
constexpr std::string_view kRoundedUp = "(r != (T)0) & ((r < (T)0) != (b < (T)0))";

constexpr std::string_view kSign = "return a > (T)0 ? (T)1 : a < (T)0 ? (T)-1 : a;";

std::optional<std::string> integer_body(Function f, const code::Type& type) {
  const std::string minus_a = wrapped("(T)0", Function::Subtract, "a", type);
  switch (f) {
    case Function::Negate:
      // NVIDIA's compiler loses the sign when it negates the least short.
      if (type.dtype == DType::Int16) return "return a == (T)SHRT_MIN ? a : sub_sat((T)0, a);";
      return fmt::format("return {};", minus_a);
    case Function::Add:
    case Function::Subtract:
    case Function::Multiply: return fmt::format("return {};", wrapped("a", f, "b", type));
    case Function::Sign: return std::string(kSign);
    case Function::Abs: return fmt::format("return a < (T)0 ? {} : a;", minus_a);
    case Function::FloorDivide:
      if (is_unsigned(type.dtype)) return "return b == (T)0 ? b : a / (b == (T)0 ? (T)1 : b);";
      return fmt::format(
          "const T d = (b == (T)0) | (b == (T)-1) ? (T)1 : b, r = a % d;\n"
          "  return b == (T)0 ? b : b == (T)-1 ? {} : a / d - ({} ? (T)1 : (T)0);",
          minus_a, kRoundedUp);
    case Function::Modulo:
      if (is_unsigned(type.dtype)) return "return a % (b == (T)0 ? (T)1 : b);";
      return fmt::format(
          "const T r = a % ((b == (T)0) | (b == (T)-1) ? (T)1 : b);\n  return r + ({} ? b : (T)0);",
          kRoundedUp);
    default: return std::nullopt;
  }
}

// NVIDIA's own root and reciprocal in float64 call a subroutine for extreme arguments. Loads cannot move
// across the call, and it needs registers of its own. These take the same steps, but scale such arguments
// instead.
constexpr std::string_view kRootInPtx = R"(
#if defined(__NV_CL_C_VERSION)
  const bool is_tiny = a < 0x1p-900;
  const T x = a * (is_tiny ? 0x1p200 : 1.0);
  T y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const T e = fma(x, -(y * y), 1.0), z = fma(fma(e, 0.375, 0.5), y * e, y), root = x * z;
  return a == 0 || a == INFINITY ? a : fma(fma(root, -root, x), z * 0.5, root) * (is_tiny ? 0x1p-100 : 1.0);
#else
  return sqrt(a);
#endif)";
constexpr std::string_view kReciprocalInPtx = R"(
#if defined(__NV_CL_C_VERSION)
  const T scale = fabs(a) < 0x1p-900 ? 0x1p200 : fabs(a) > 0x1p900 ? 0x1p-200 : 1.0, x = a * scale;
  T y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const T e = fma(-x, y, 1.0), z = fma(y, fma(e, e, e), y);
  return e != e ? y : fma(z, fma(-x, z, 1.0), z) * scale;
#else
  return 1.0 / a;
#endif)";

constexpr std::string_view kPlainReciprocal = R"(
#if defined(__NV_CL_C_VERSION)
  T y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(a));
  const T e = fma(-a, y, 1.0);
  return fma(y, fma(e, e, e), y);
#else
  return 1.0 / a;
#endif)";

std::optional<std::string> real_body(Function f, const code::Type& type) {
  const DType dtype = type.dtype;
  switch (f) {
    // In PoCL 3.1, some values spoil other lanes: a zero in pow of eight doubles, a large angle among floats,
    // and many in fmod, which can also hang.
    case Function::Power:
      if (dtype != DType::Float64 || type.width <= 4) return std::nullopt;
      return fmt::format("return {};", in_pieces("pow", 2, type.width, 4));
    case Function::Sin:
    case Function::Cos:
    case Function::Tan:
      if (dtype != DType::Float32 || type.width == 1) return std::nullopt;
      return fmt::format("if (all(fabs(a) < 0x1p23f)) return {}(a);\n  return {};", name(f),
                         in_pieces(name(f), 1, type.width, 1));
    case Function::Sqrt:
      if (dtype != DType::Float64 || type.width > 1) return std::nullopt;
      return std::string(kRootInPtx);
    case Function::LogMean:
      return "const T step = fabs(a - b);\n  return a == b ? a : step / log1p(step / fmin(a, b));";
    case Function::Min: return "return (a < b) | (a != a) ? a : b;";
    case Function::Max: return "return (a > b) | (a != a) ? a : b;";
    case Function::Sign: return std::string(kSign);
    case Function::FloorDivide:
      return fmt::format(
          "const T r = {};\n"
          "  const T q = (a - r) / b - ({} ? (T)1 : (T)0), whole = floor(q);\n"
          "  return b == (T)0 ? a / b : q - whole > (T)0.5f ? whole + (T)1 : whole;",
          in_pieces("fmod", 2, type.width, 1), kRoundedUp);
    case Function::Modulo:
      return fmt::format("const T r = {};\n  return {} ? r + b : r;", in_pieces("fmod", 2, type.width, 1),
                         kRoundedUp);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> function_body(Function f, const code::Type& type) {
  return is_real(type.dtype) ? real_body(f, type) : integer_body(f, type);
}

std::string_view reciprocal_body(bool for_any) { return for_any ? kReciprocalInPtx : kPlainReciprocal; }

std::string define_function(std::string_view name, const std::string& type, std::size_t parameters,
                            std::string_view body, bool is_seldom) {
  constexpr std::array<std::string_view, 3> kParameters{"T a", "T a, T b", "T a, T b, T c"};
  std::string text = fmt::format("\nstatic {} T {}({}) {{\n  {}\n}}\n",
                                 is_seldom ? "__attribute__((noinline, cold))" : "inline", name,
                                 kParameters.at(parameters - 1), body);
  for (std::size_t at = 0; (at = text.find('T', at)) != std::string::npos; ++at)
    if (!std::isupper(text[at - 1])) text.replace(at, 1, type);
  return text;
}

std::string define_image_read(const std::string& type, int entry_bytes) {
  return fmt::format(R"(
static inline {0} image_{0}(read_only image1d_buffer_t image, long i) {{
  const union {{ uint4 pixel; {0} entries[{1}]; }} read = {{read_imageui(image, (int)(i / {1}))}};
  return read.entries[i % {1}];
}}
)",
                     type, kPixelBytes / entry_bytes);
}

std::string define_stream(const std::string& type, const code::Type& stored) {
  return fmt::format(R"(
static inline void stream_{0}(global {0}* p, {0} v) {{
#if defined(__NV_CL_C_VERSION)
  {1}
#elif defined(__clang__) && defined(__x86_64__)
  __builtin_nontemporal_store(v, p);
#else
  *p = v;
#endif
}}
)",
                     type, stream_in_ptx(stored));
}

std::string define_lane_load() {
  return R"(#if defined(__x86_64__)
#define LANE(T, entry) (*(global const volatile T*)&(entry))
#else
#define LANE(T, entry) (entry)
#endif
)";
}

std::string define_prefetch() {
  return R"(
#if defined(__NV_CL_C_VERSION)
#define PREFETCH(p) asm volatile("prefetch.global.L2 [%0];" :: "l"(p))
#elif defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const void*)(size_t)(p), 0, 2)
#else
#define PREFETCH(p)
#endif
)";
}

}  // namespace opflow::opencl
