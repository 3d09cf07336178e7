#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>

namespace skysift {

/// `text` with each byte that is not part of valid UTF-8 spelt out, as in `caf\xe9.mp4`.
std::string escape_invalid_utf8(std::string_view text);

/// `text` without the mark that some editors put at the start of a UTF-8 file.
std::string_view without_byte_order_mark(std::string_view text);

/// "1 message", "2 messages".
std::string count_of(std::int64_t count, std::string_view noun);

/// What the system calls an error number. Thread-safe.
std::string errno_text(int number = errno);

}  // namespace skysift
