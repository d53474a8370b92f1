// What the writer and the reader of a checkpoint agree on.
#pragma once

#include <cstdint>

namespace opflow::checkpoint_format {

/// Goes up when an older reader would misunderstand a newer file. Version 2 added the shapes that need not be
/// affine, and mixtures, and version 3 complex fields. A file gives the lowest version that covers it.
inline constexpr std::int64_t kFirstVersion = 1, kVersionOfShapes = 2, kVersion = 3;

// Attributes of the root.
inline constexpr const char* kVersionName = "opflow_checkpoint_version";
/// For people, and for a later reader that must allow for a fault of one release.
inline constexpr const char* kRelease = "opflow_version";
inline constexpr const char* kTime = "time";
inline constexpr const char* kStep = "step";
inline constexpr const char* kOrder = "order";

/// Only for a mesh of several shapes. It has a group for each, with its own of the arrays and groups below.
/// The root keeps the settings, and the numbers of the history.
inline constexpr const char* kShapes = "shapes";

/// Elements × corners × dimension. With kNodes, it says where each value lies, so that nothing depends on
/// how the writer numbered corners or placed nodes.
inline constexpr const char* kCorners = "corners";
/// Nodes × corners: the values of the vertex functions.
inline constexpr const char* kNodes = "nodes";
/// Only for a curved mesh. An attribute of the root; elements × lattice points × dimension; and those
/// points × corners, as in kNodes.
inline constexpr const char* kGeometricOrder = "geometric_order";
inline constexpr const char* kCurvedNodes = "curved_nodes";
inline constexpr const char* kLattice = "lattice";
/// Groups of arrays, elements × nodes × the tensor's axes. In the history, an array of one axis is a number.
inline constexpr const char* kFields = "fields";
inline constexpr const char* kHistory = "history";
/// An attribute of an array whose last axis has a real and an imaginary part.
inline constexpr const char* kComplex = "complex";
/// Only if the state keeps averages: groups of their means and their last samples, like the fields. One for
/// the whole mesh is in the root's group, as 1 × 1 × the tensor's axes.
inline constexpr const char* kAverages = "averages";
inline constexpr const char* kLastSamples = "last_samples";
/// In the root, three numbers for each: the times that it goes from and to, and its fingerprint.
inline constexpr const char* kAverageSpans = "average_spans";
/// Text, only from the run of a case: what a restart compares its own keys with.
inline constexpr const char* kSettings = "settings";

}  // namespace opflow::checkpoint_format
