#include "cuda/runtime/replay.h"

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

#include "cuda/runtime/stream.h"

namespace skysift::cuda {
namespace {

constexpr std::size_t kKeptGraphs = 64;

using Graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;
/// It may be destroyed while it runs.
using ReadyGraph = std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)>;

struct Recording {
  LaunchKey key;
  ReadyGraph graph;
};

std::shared_mutex recording_mutex;

/// Null if another thread waits for the whole device meanwhile. Nothing has been enqueued either way.
Graph capture(cudaStream_t stream, const std::function<void()>& launch_all) {
  const std::unique_lock lock(recording_mutex, std::try_to_lock);
  if (!lock) {
    return {nullptr, cudaGraphDestroy};
  }
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "recording kernels");
  std::exception_ptr failure;
  try {
    launch_all();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t result = cudaStreamEndCapture(stream, &captured);
  Graph graph(captured, cudaGraphDestroy);
  if (result == cudaErrorStreamCaptureInvalidated) {  // As by a program that uses the library.
    cudaGetLastError();
    return {nullptr, cudaGraphDestroy};
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  check(result, "recording kernels");
  return graph;
}

ReadyGraph make_ready(const Graph& graph) {
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiate(&ready, graph.get()), "preparing recorded kernels");
  return {ready, cudaGraphExecDestroy};
}

}  // namespace

void replay(const LaunchKey& key, cudaStream_t stream, const std::function<void()>& launch_all) {
  thread_local std::list<Recording> latest_first;
  if (const auto found = std::ranges::find(latest_first, key, &Recording::key); found != latest_first.end()) {
    latest_first.splice(latest_first.begin(), latest_first, found);
  } else if (const Graph graph = capture(stream, launch_all)) {
    latest_first.push_front({key, make_ready(graph)});
    if (latest_first.size() > kKeptGraphs) {
      latest_first.pop_back();
    }
  } else {
    launch_all();
    return;
  }
  check(cudaGraphLaunch(latest_first.front().graph.get(), stream), "launching recorded kernels");
}

std::shared_lock<std::shared_mutex> suspend_recording() {
  return std::shared_lock(recording_mutex);
}

}  // namespace skysift::cuda
