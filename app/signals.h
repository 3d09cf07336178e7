#pragma once

#include <stop_token>

namespace skysift {

/// Turns the first SIGINT or SIGTERM into a stop request; a second one ends the process at once.
/// Call it before any other thread is started, since threads inherit the signals' blocking.
std::stop_source stop_on_signal();

}  // namespace skysift
