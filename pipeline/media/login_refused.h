#pragma once

#include "pipeline/core/error.h"

namespace skysift::rtsp {

/// Trying again soon will not help, and makes many cameras lock the account.
struct LoginRefused : Error {
  using Error::Error;
};

}  // namespace skysift::rtsp
