#pragma once

#include <cstddef>

#include "pipeline/sources/picture_store.h"

namespace skysift {

/// Makes a picture small while it waits for its turn. It runs the stages that need no other frame at once,
/// and keeps their results in place of the pixels. Thread-safe.
class Condenser {
 public:
  virtual ~Condenser() = default;

  /// What a condensed picture takes.
  [[nodiscard]] virtual std::size_t picture_bytes() const = 0;
  /// What the condenser itself takes, once it is used.
  [[nodiscard]] virtual std::size_t own_bytes() const = 0;
  /// Leaves the picture as it is if it has another format than the condenser was made for, or memory runs
  /// out.
  virtual void condense(Picture& picture) = 0;
};

}  // namespace skysift
