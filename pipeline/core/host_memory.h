#pragma once

#include <cstddef>
#include <filesystem>

namespace skysift {

/// How many more bytes this process can fill before the kernel kills something for them: the least that the
/// machine and each of the process's control groups have left. Caches count as free. `root` holds `proc` and
/// `sys`.
std::size_t available_memory(const std::filesystem::path& root = "/");

/// Gives the holes in the heaps back to the system. Thread-safe.
void release_freed_memory();

}  // namespace skysift
