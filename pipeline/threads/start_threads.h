#pragma once

#include <string>
#include <system_error>

#include "pipeline/core/error.h"

namespace skysift {

/// For a constructor that starts several threads. If the system refuses one, no destructor runs, and those
/// before it would be joined without ever being told to end. So this calls `end` first, and throws Error.
template <class Start, class End>
void start_threads(const Start& start, const End& end) {
  try {
    start();
  } catch (const std::system_error& error) {
    end();
    throw Error(std::string("cannot start a thread; is memory or the number of processes limited? ") +
                error.what());
  }
}

}  // namespace skysift
