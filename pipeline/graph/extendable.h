#pragma once

#include "pipeline/core/message.h"

namespace skysift {

/// For a Sink that can add to the results of a folder that has gained stills.
class Extendable {
 public:
  virtual ~Extendable() = default;

  /// The results that an earlier run ended with `earlier` are to stay, and the source's messages go on from
  /// there. It comes on the files' thread, before any of these, and may throw as `write` may.
  virtual void extend(const SourceEnd& earlier) = 0;
};

}  // namespace skysift
