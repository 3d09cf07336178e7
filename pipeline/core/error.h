#pragma once

#include <stdexcept>

namespace skysift {

/// One input or output failed. The message gives the cause; other inputs go on.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The command line or the graph is wrong. Nothing has been processed; the exit status is 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The GPU is in a state that nothing can recover from. It ends the run.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace skysift
