// What the shared library exports: all that is declared between OPFLOW_BEGIN_API and OPFLOW_END_API, which
// stand for the namespace opflow, unless it is marked OPFLOW_INTERNAL. GCC does not export a function that is
// declared only as a friend, nor a class that was declared outside of them first.
#pragma once

// Clang ignores a namespace's visibility for functions that are defined elsewhere, so this takes a pragma.
#define OPFLOW_BEGIN_API _Pragma("GCC visibility push(default)") namespace opflow {
#define OPFLOW_END_API          \
  _Pragma("GCC visibility pop") \
  }

// Elsewhere GCC would warn of each class that has a member of a hidden type.
#ifdef OPFLOW_BUILDING
#define OPFLOW_INTERNAL __attribute__((visibility("hidden")))
#else
#define OPFLOW_INTERNAL
#endif
