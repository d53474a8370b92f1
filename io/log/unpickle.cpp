#include <algorithm>
#include <bit>

#include <opflow/core/base/parse_number.hpp>
#include <opflow/io/log/pickle.hpp>

namespace opflow {
namespace {

/// What an opcode contributes, whatever its encoding.
struct Item {
  enum Kind : std::uint8_t { kValue, kBytes, kGlobal, kStructure };
  Kind kind;
  LogValue value;

  std::string text() const {
    return std::holds_alternative<std::string>(value) ? get<std::string>(value) : "";
  }
};

struct Unreadable {};

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t bits = 0;
  for (auto i = bytes.size(); i-- > 0;) bits = bits << 8 | static_cast<unsigned char>(bytes[i]);
  return bits;
}

/// Two's complement of any length. What exceeds 64 bits becomes a real.
LogValue signed_integer(std::string_view bytes) {
  if (bytes.empty()) return std::int64_t{0};
  if (bytes.size() > 8) {
    double value = static_cast<signed char>(bytes.back());
    for (auto byte = bytes.rbegin() + 1; byte != bytes.rend(); ++byte)
      value = 256 * value + static_cast<unsigned char>(*byte);
    return value;
  }
  const auto unused = 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(little_endian(bytes) << unused) >> unused;
}

/// Splits a pickle into items, and leaves out its bookkeeping. The opcodes are those of Python's pickletools.
class Scanner {
 public:
  explicit Scanner(std::string_view bytes) : rest_(bytes) {}

  std::vector<Item> items() {
    constexpr std::size_t kMostItems = 64;  // More than any known pattern has.
    while (rest_ != ".") {
      read(take(1).front());
      if (items_.size() > kMostItems) throw Unreadable{};
    }
    return std::move(items_);
  }

 private:
  void read(char opcode) {
    switch (opcode) {
      case 'N': return add(std::monostate());                       // NONE
      case '\x88': return add(true);                                // NEWTRUE
      case '\x89': return add(false);                               // NEWFALSE
      case 'K': return add(static_cast<std::int64_t>(number(1)));   // BININT1
      case 'M': return add(static_cast<std::int64_t>(number(2)));   // BININT2
      case 'J': return add(signed_integer(take(4)));                // BININT
      case '\x8a': return add(signed_integer(counted(1)));          // LONG1
      case 'G': return add(big_endian_real(take(8)));               // BINFLOAT
      case 'I':                                                     // INT
      case 'L': return add(integer_in_text(line()));                // LONG
      case 'F': return add(real_in_text(line()));                   // FLOAT
      case 'V': return add(ascii(line()));                          // UNICODE
      case 'U':                                                     // SHORT_BINSTRING
      case '\x8c': return add(std::string(counted(1)));             // SHORT_BINUNICODE
      case 'T':                                                     // BINSTRING
      case 'X': return add(std::string(counted(4)));                // BINUNICODE
      case 'C': return add(std::string(counted(1)), Item::kBytes);  // SHORT_BINBYTES
      case 'c': return global_in_lines();                           // GLOBAL
      case '\x93': return global_of_strings();                      // STACK_GLOBAL
      case '\x94': return;                                          // MEMOIZE
      case '\x80':                                                  // PROTO
      case 'q': return static_cast<void>(take(1));                  // BINPUT
      case 'p': return static_cast<void>(line());                   // PUT
      case '\x95': return static_cast<void>(take(8));               // FRAME
      default:  // MARK, TUPLE, TUPLE2, TUPLE3, REDUCE and BUILD hold a NumPy scalar together.
        if (std::string_view("(t\x86\x87Rb").find(opcode) == std::string_view::npos) throw Unreadable{};
        return add({}, Item::kStructure);
    }
  }

  void add(LogValue value, Item::Kind kind = Item::kValue) { items_.push_back({kind, std::move(value)}); }

  void global_in_lines() {
    const std::string module(line());
    add(module + "." + std::string(line()), Item::kGlobal);
  }

  void global_of_strings() {
    if (items_.size() < 2) throw Unreadable{};
    const std::string name = items_.end()[-2].text() + "." + items_.back().text();
    items_.resize(items_.size() - 2);
    add(name, Item::kGlobal);
  }

  static double big_endian_real(std::string_view bytes) {
    return std::bit_cast<double>(little_endian(std::string(bytes.rbegin(), bytes.rend())));
  }

  static LogValue integer_in_text(std::string_view text) {
    if (text == "00" || text == "01") return text == "01";
    if (text.ends_with('L')) text.remove_suffix(1);
    if (const auto integer = parse_number<std::int64_t>(text)) return *integer;
    return real_in_text(text);
  }

  static double real_in_text(std::string_view text) {
    if (const auto real = parse_number<double>(text)) return *real;
    throw Unreadable{};
  }

  /// Protocol 0 has an encoding of its own for anything else.
  static std::string ascii(std::string_view text) {
    if (std::ranges::any_of(text, [](unsigned char c) { return c == '\\' || c > 0x7F; })) throw Unreadable{};
    return std::string(text);
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Unreadable{};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint64_t number(std::size_t size) { return little_endian(take(size)); }
  std::string_view counted(std::size_t size_of_count) { return take(number(size_of_count)); }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  std::string_view rest_;
  std::vector<Item> items_;
};

std::vector<Item> items_of(std::string_view bytes) {
  try {
    return Scanner(bytes).items();
  } catch (const Unreadable&) {
    return {};
  }
}

/// The pattern is scalar(dtype("f8", ...), bytes), with the byte order among the dtype's state.
std::optional<LogValue> numpy_scalar(const std::vector<Item>& items) {
  if (items.size() < 3 || items[0].kind != Item::kGlobal || !items[0].text().ends_with(".multiarray.scalar"))
    return std::nullopt;
  const auto data = std::ranges::find(items, Item::kBytes, &Item::kind);
  if (data == items.end()) return std::nullopt;
  const std::string dtype = items[2].text(), bytes = data->text();
  if (dtype.size() != 2 || dtype[1] - '0' != std::ssize(bytes) || bytes.size() > 8) return std::nullopt;
  if (std::ranges::count(items.begin(), data, ">", &Item::text) > 0) return std::nullopt;
  const std::uint64_t bits = little_endian(bytes);
  if (dtype == "f8") return std::bit_cast<double>(bits);
  if (dtype == "f4") return double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
  if (dtype == "b1") return bits != 0;
  if (dtype[0] == 'i') return signed_integer(bytes);
  if (dtype[0] == 'u') return bits >> 63 ? signed_integer(bytes + '\0') : static_cast<std::int64_t>(bits);
  return std::nullopt;
}

}  // namespace

std::optional<LogValue> unpickle(std::string_view bytes) {
  std::vector<Item> items = items_of(bytes);
  if (items.size() == 1 && items[0].kind == Item::kValue) return std::move(items[0].value);
  return numpy_scalar(items);
}

std::string pickled_function(std::string_view bytes) {
  const std::vector<Item> items = items_of(bytes);
  return items.size() == 1 && items[0].kind == Item::kGlobal ? items[0].text() : "";
}

}  // namespace opflow
