#pragma once

#include <string>
#include <string_view>

namespace skysift {

/// The 128-bit MurmurHash3 of `bytes`, in hexadecimal. The state holds these, so it must never change.
std::string digest_of(std::string_view bytes);

}  // namespace skysift
