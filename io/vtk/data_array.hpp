// One <DataArray> of a VTK file: compressed in blocks, and written in base64 so that the file stays XML.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace opflow {

struct DataArray {
  std::string_view name;
  int components = 1;
  std::int64_t cells = 0;
  int tuples_per_cell = 1;
};

/// Gives the values of as many cells as `values` has room for, from cell `first`. Called from several
/// threads.
template <class T>
using CellValues = std::function<void(std::int64_t first, std::span<T> values)>;

/// Its name, type and number of components, as attributes of an XML element. T is double or float.
template <class T>
std::string array_attributes(std::string_view name, int components);

/// Appends the whole element. T is double, float, std::int64_t, std::int32_t or std::uint8_t.
template <class T>
void append_array(const DataArray& array, const CellValues<T>& fill, std::string& xml);

}  // namespace opflow
