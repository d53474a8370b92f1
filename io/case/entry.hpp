// The contents of a case file as a tree whose values know their keys and lines.
#pragma once

#include <filesystem>
#include <string_view>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/expr.hpp>

namespace opflow {

/// Members that expect one kind of value throw an InputError that points at the key.
struct Entry {
  enum class Kind { Boolean, Integer, Real, Text, Date, Array, Table };
  using Keys = std::vector<std::string>;

  Kind kind = Kind::Table;
  /// The last part of the key, and all of it: "u" and "equation.flux.u".
  std::string name;
  std::string key;
  /// "wave.toml:12", or empty for an override.
  std::string origin;

  std::int64_t integer = 0;  ///< Of an Integer or a Boolean.
  double real = 0;
  std::string string;
  /// Of an Array or a Table, in the order written.
  std::vector<Entry> children;

  bool is_override() const { return origin.empty(); }
  /// "wave.toml:12: equation.flux.u", or "--set mesh.order".
  std::string where() const;
  Place place() const { return Place(where()); }
  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const;
  /// Fails with "expected `wanted`, found" and a description of the value.
  [[noreturn]] void mismatch(std::string_view wanted, std::string_view fix = {}) const;

  /// Calls a check of the library's, with the key for the current place.
  template <class Check>
  auto checking(Check check) const {
    const PlaceScope scope(place());
    return check();
  }
  /// Calls `read`, and puts the key in front of what it objects to.
  template <class Read>
  auto blaming(Read read) const try {
    return read();
  } catch (const InputError& error) {
    throw InputError(where(), error);
  }

  bool flag() const;
  /// It may be written as a formula of numbers.
  double number() const;
  double positive_number() const;
  std::int64_t whole_number(std::int64_t least, std::int64_t most) const;
  /// A whole number that fits an int.
  int count(int least = 1) const;
  const std::string& text() const;
  /// Relative to `folder`, or to the working directory in an override.
  std::filesystem::path path(const std::filesystem::path& folder) const;
  const std::vector<Entry>& array() const;
  const std::vector<Entry>& table() const;

  /// The key of a member of this table, with quotes where TOML needs them.
  std::string key_of(const std::string& member) const;
  /// Null if the table has no such member.
  const Entry* find(std::string_view member) const;
  /// The members of a table in this one; none if it is absent.
  std::span<const Entry> members_of(std::string_view member) const;
  const Entry& require(const std::string& member, std::string_view fix) const;
  /// Refuses members other than `known`.
  void allow(const Keys& known) const;
  /// Refuses a table that has both members.
  void exclusive(std::string_view one, std::string_view other) const;
};

}  // namespace opflow
