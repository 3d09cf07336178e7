#pragma once

namespace skysift {

inline constexpr int kInputFailure = 1;
inline constexpr int kUsageFailure = 2;

/// Runs the command that the arguments name, and returns the exit status. Throws what the command throws.
int run_command_line(int argc, char** argv);

}  // namespace skysift
