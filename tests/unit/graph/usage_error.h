#pragma once

#include <string>

#include "pipeline/core/error.h"

namespace skysift {

/// The message of the UsageError that `action` throws, or "no error".
template <class Action>
std::string usage_error_of(const Action& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace skysift
