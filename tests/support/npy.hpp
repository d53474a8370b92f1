// The contents of .npy files, as NumPy's documentation of the format describes them.
#pragma once

#include <string>
#include <vector>

namespace opflow::test {

/// In this machine's byte order.
template <class T = double>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string npy_file(const std::string& dtype, const std::string& shape, const std::string& bytes,
                            bool has_fortran_order = false) {
  std::string header = "{'descr': '" + dtype +
                       "', 'fortran_order': " + (has_fortran_order ? "True" : "False") +
                       ", 'shape': " + shape + ", }";
  header.resize(117, ' ');
  return std::string("\x93NUMPY\1\0\x76\0", 10) + header + "\n" + bytes;
}

}  // namespace opflow::test
