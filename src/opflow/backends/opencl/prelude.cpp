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
  std::vector<std::string> places, values;
  for (int lane = 0; lane < t.width; ++lane) {
    places.push_back(fmt::format("%{}", lane + 1));
    values.push_back(fmt::format("\"{}\"(v{})", constraint, t.width == 1 ? "" : fmt::format(".s{}", lane)));
  }
  return fmt::format(R"(asm volatile("st.global.cs{}.{}{} [%0], {};" :: "l"(p), {} : "memory");)",
                     t.width == 1 ? "" : fmt::format(".v{}", t.width), is_real(t.dtype) ? 'f' : 'b',
                     8 * bytes, t.width == 1 ? places[0] : fmt::format("{{{}}}", fmt::join(places, ", ")),
                     fmt::join(values, ", "));
}

}  // namespace

std::optional<std::string_view> function_body(Function f, DType dtype) {
  const bool real = is_real(dtype);
  switch (f) {
    case Function::Min:
      return real ? "return (a < b) | (a != a) ? a : b;" : std::optional<std::string_view>();
    case Function::Max:
      return real ? "return (a > b) | (a != a) ? a : b;" : std::optional<std::string_view>();
    case Function::Sign: return "return a > (T)0 ? (T)1 : a < (T)0 ? (T)-1 : a;";
    case Function::Abs: return real ? std::optional<std::string_view>() : "return a < (T)0 ? -a : a;";
    case Function::FloorDivide:
      if (real) return "return floor(a / b);";
      if (is_unsigned(dtype)) return "return b == (T)0 ? b : a / (b == (T)0 ? (T)1 : b);";
      return "const T d = (b == (T)0) | (b == (T)-1) ? (T)1 : b, q = a / d, r = a % d;\n"
             "  return b == (T)0 ? b : b == (T)-1 ? -a : (r != (T)0) & ((r < (T)0) != (b < (T)0)) ? q - (T)1 "
             ": q;";
    case Function::Modulo:
      if (is_unsigned(dtype)) return "return a % (b == (T)0 ? (T)1 : b);";
      if (real)
        return "const T r = fmod(a, b);\n  return (r != (T)0) & ((r < (T)0) != (b < (T)0)) ? r + b : r;";
      return "const T r = a % ((b == (T)0) | (b == (T)-1) ? (T)1 : b);\n"
             "  return (r != (T)0) & ((r < (T)0) != (b < (T)0)) ? r + b : r;";
    default: return std::nullopt;
  }
}

std::string define_function(std::string_view name, const std::string& type, std::size_t parameters,
                            std::string_view body) {
  constexpr std::array<std::string_view, 3> kParameters{"T a", "T a, T b", "T a, T b, T c"};
  std::string text =
      fmt::format("\nstatic inline T {}({}) {{\n  {}\n}}\n", name, kParameters.at(parameters - 1), body);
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
