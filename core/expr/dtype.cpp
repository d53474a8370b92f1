#include <opflow/core/expr/dtype.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

struct BuiltIn {
  std::string_view name;
  int size;
};

// In the order of DType.
constexpr auto kBuiltIn = std::to_array<BuiltIn>({{"bool", 1},
                                                  {"int8", 1},
                                                  {"int16", 2},
                                                  {"int32", 4},
                                                  {"int64", 8},
                                                  {"uint8", 1},
                                                  {"uint16", 2},
                                                  {"uint32", 4},
                                                  {"uint64", 8},
                                                  {"float32", 4},
                                                  {"float64", 8},
                                                  {"complex64", 8},
                                                  {"complex128", 16}});

/// The names of users' dtypes, which are numbered after the built-in ones.
struct UserDTypes {
  std::mutex mutex;
  std::vector<std::string> names;

  /// The number that `name` has, or would get next.
  std::size_t number(std::string_view name) const {
    return kBuiltIn.size() + (std::ranges::find(names, name) - names.begin());
  }
  bool has(std::size_t number) const { return number < kBuiltIn.size() + names.size(); }
};

UserDTypes& user_dtypes() {
  static UserDTypes instance;
  return instance;
}

}  // namespace

DType user_dtype(const std::string& name) {
  if (name.empty() || find_dtype(name))
    throw InputError("user_dtype", "'" + name + "' cannot name a new dtype",
                     "choose a name that is not empty and not that of a built-in dtype");
  UserDTypes& user = user_dtypes();
  const std::scoped_lock lock(user.mutex);
  const std::size_t number = user.number(name);
  if (number > std::numeric_limits<std::uint16_t>::max())
    throw InputError("user_dtype", "there are too many dtypes", "use fewer than 65,000 names");
  if (!user.has(number)) user.names.push_back(name);
  return static_cast<DType>(number);
}

std::optional<DType> find_user_dtype(std::string_view name) {
  UserDTypes& user = user_dtypes();
  const std::scoped_lock lock(user.mutex);
  const std::size_t number = user.number(name);
  return user.has(number) ? std::optional(static_cast<DType>(number)) : std::nullopt;
}

std::string to_string(DType dtype) {
  const auto number = static_cast<std::size_t>(dtype);
  if (!is_user(dtype)) return std::string(kBuiltIn[number].name);
  UserDTypes& user = user_dtypes();
  const std::scoped_lock lock(user.mutex);
  ensure(user.has(number), "a user's dtype comes from user_dtype()");
  return user.names[number - kBuiltIn.size()];
}

int size_of(DType dtype) {
  ensure(!is_user(dtype), "only built-in dtypes are asked for their size");
  return kBuiltIn[static_cast<std::size_t>(dtype)].size;
}

std::optional<DType> find_dtype(std::string_view name) {
  const auto found = std::ranges::find(kBuiltIn, name, &BuiltIn::name);
  if (found == kBuiltIn.end()) return std::nullopt;
  return static_cast<DType>(found - kBuiltIn.begin());
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  names.reserve(kBuiltIn.size());
  for (const BuiltIn& dtype : kBuiltIn) names.emplace_back(dtype.name);
  return names;
}

}  // namespace opflow
