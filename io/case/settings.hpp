// The keys of a case as text, which checkpoints keep so that a restart can tell what it changes.
#pragma once

#include <set>

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/entry.hpp>

namespace opflow {

/// The most that a key bears on, directly or through the expressions that name it.
enum class Effect : std::uint8_t {
  None,
  InitialState,
  Frames,
  /// What is reported of a state.
  Report,
  Steps,
};

/// By dotted key.
using SettingTexts = std::map<std::string, std::string>;

/// Without the end of the run, the place and times of its output, and the mesh's elements.
class CaseSettings {
 public:
  /// Collective.
  explicit CaseSettings(const Case::Impl& problem);

  const SettingTexts& texts() const { return texts_; }
  /// Also of a key that this case lacks.
  Effect effect_of(const std::string& key) const;
  bool is_override(const std::string& key) const { return overrides_.contains(key); }

 private:
  void add(const Entry& entry);
  void trace(const std::string& text, Effect effect);

  SettingTexts texts_;
  std::set<std::string> overrides_;
  /// Of the keys that define a name.
  std::map<std::string, Effect> effects_;
};

/// A line for each key, with a tab before its value.
std::string to_lines(const SettingTexts& texts);
SettingTexts from_lines(const std::string& lines);

}  // namespace opflow
