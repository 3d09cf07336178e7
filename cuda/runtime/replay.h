#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <functional>
#include <shared_mutex>

namespace skysift::cuda {

/// Everything that a series of launches depends on, such as addresses and sizes.
using LaunchKey = std::array<std::uintptr_t, 16>;

/// Enqueues the kernels that `launch_all` puts on `stream`, as one CUDA graph. Launching a hundred short
/// kernels one by one takes the host longer than the card needs to run them.
///
/// Each thread keeps its latest graphs, and calls `launch_all` only for a key that is not among them.
void replay(const LaunchKey& key, cudaStream_t stream, const std::function<void()>& launch_all);

/// Hold it during a call that waits for the whole device, as making or destroying a decoder does. CUDA
/// refuses such a wait while any thread records, and spoils the recording. `replay` never waits for it.
[[nodiscard]] std::shared_lock<std::shared_mutex> suspend_recording();

}  // namespace skysift::cuda
