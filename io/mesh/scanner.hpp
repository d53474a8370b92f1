// Words and numbers from a file's contents, with errors that say where.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opflow {

/// Reads text, with stretches of binary numbers in it, from behind any byte-order mark. The contents must
/// outlive it.
class Scanner {
 public:
  Scanner(std::string_view contents, std::string name);

  const std::string& name() const { return name_; }

  /// The next word, which stays unread; empty at the end.
  std::string_view peek() const;
  std::string_view word();
  void expect(std::string_view expected);
  /// What is left of the line, without its end.
  std::string_view rest_of_line();
  /// The same as a name: in UTF-8, and without the spaces and quotes around it.
  std::string quoted_line();
  void skip_past(std::string_view marker);

  /// From here on, numbers are binary, perhaps with their bytes reversed; or they are text again.
  void use_binary(bool reversed);
  void use_text() { binary_ = false; }

  /// T is std::int32_t, std::uint32_t, std::uint64_t or double.
  template <class T>
  T number();
  /// Refuses a count of items, each of so many numbers, that the rest of the file is too short for.
  std::size_t check_count(std::uint64_t count, int numbers_each) const;

  /// Throws an InputError about the place last read.
  [[noreturn]] void refuse(std::string_view cause,
                           std::string_view fix = "the file is damaged: save the mesh again") const;

 private:
  [[noreturn]] void refuse_end() const;
  [[noreturn]] void refuse_word(std::string_view expected, std::string_view found) const;

  std::string_view contents_;
  std::string name_;
  std::size_t position_ = 0;
  bool binary_ = false;
  bool reversed_ = false;
  bool has_lines_ = true;
};

std::string_view trimmed(std::string_view text);

/// The text as it is if it is UTF-8, and otherwise converted from Latin-1.
std::string as_utf8(std::string_view text);

/// The start of some text from a file, fit for a message.
std::string excerpt(std::string_view text);

}  // namespace opflow
