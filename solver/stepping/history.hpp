// Numbers in a state's history, which checkpoints keep.
#pragma once

#include <opflow/solver/field.hpp>

namespace opflow {

inline double recall(const Fields& history, const std::string& name, double otherwise = 0) {
  const auto found = history.find(name);
  return found == history.end() ? otherwise : found->second.value();
}

/// A number for each entry of the packed state; 0 where none was noted.
inline std::vector<double> recall_all(const Fields& history, const std::string& name, std::size_t entries) {
  std::vector<double> values(entries);
  for (std::size_t i = 0; i < entries; ++i) values[i] = recall(history, name + " " + std::to_string(i));
  return values;
}

inline void note_all(Fields& history, const std::string& name, const std::vector<double>& values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    if (const std::string key = name + " " + std::to_string(i); values[i] != 0)
      history.insert_or_assign(key, values[i]);
    else
      history.erase(key);
}

}  // namespace opflow
