#pragma once

#include <string>

namespace skysift {

/// Writes a new CURVE secret key to NAME.key, for its owner alone, and the public key to NAME.pub and to
/// standard output. Throws Error, and leaves nothing new, if either file exists or cannot be written.
void write_key_pair(const std::string& name);

}  // namespace skysift
