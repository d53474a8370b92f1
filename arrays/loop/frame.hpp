// A place in the code of a launch.
#pragma once

#include <opflow/arrays/loop/generate.hpp>

namespace opflow::loop {

/// An inner scope starts from a copy.
struct Frame {
  const Nest& nest;
  Generated& generated;
  code::Builder& code;
  DType addresses;
  std::map<Slot, code::Term> terms = {};
  /// What holds of the integers here.
  Set context = {};

  using Body = std::function<void(const Frame&)>;

  const VariableTypes& types() const { return generated.types; }
  Names integers() const;
  Frame with(const std::string& integer, const code::Term& value, const Set& holds) const;
  Frame given(const Set& holds) const;

  /// Of an expression or a condition in the integers.
  code::Term term(const Expr& e) const;
  code::Term term(const Affine& value) const { return term(value.expr(context)); }
  /// Tests only what the context leaves open.
  void guard(const Set& condition, const Body& body) const;

  void branch(const code::Term& condition, const std::function<void()>& then,
              const std::function<void()>& otherwise) const;
};

/// For code::Builder. No word of a target language is spelled like a name from it.
std::string hint_for(const std::string& name);

/// Emits an assignment, within its domain.
void emit_assignment(const Frame& frame, const Statement& statement);
/// Emits `width` iterations along `index` at once, from the one that the frame has. False if it cannot.
bool emit_vector_assignment(const Frame& frame, const Statement& statement, const std::string& index,
                            int width);
/// Emits a copy to a tile, by a group of this shape. The frame bounds the indices that are spread.
void emit_prefetch(const Frame& frame, const Statement& copy, const code::GroupShape& shape);
/// Emits all loops and statements.
void emit_body(const Frame& frame, const Launch& launch);

}  // namespace opflow::loop
