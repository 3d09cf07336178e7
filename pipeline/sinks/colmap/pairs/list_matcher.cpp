#include "pipeline/sinks/colmap/pairs/list_matcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "pipeline/graph/feature_ports.h"

namespace skysift::mapping {
namespace {

/// Returns how many of the port's first bytes are in use. The positions are not needed, and stay zeros.
std::size_t gather(const Features& features, std::span<const std::uint32_t> list, const PortData& to,
                   int frame) {
  list = list.first(std::min(list.size(), ListMatcher::kCapacity));
  *to.length()[frame] = static_cast<int>(list.size());
  std::uint8_t* descriptor = to.array<std::uint8_t>(kFeatureDescriptors)[frame];
  for (const std::uint32_t index : list) {
    descriptor = std::copy_n(&features.descriptors[index * kDescriptorBytes], kDescriptorBytes, descriptor);
  }
  return to.port->offset(kFeatureDescriptors) + list.size() * kDescriptorBytes;
}

}  // namespace

ListMatcher::ListMatcher(const StageCatalog& catalog, Device& device, double ratio)
    : ports_{features_port(kCapacity), features_port(kCapacity)},
      match_(catalog, "match", {{"ratio", fmt::to_string(ratio)}, {"cross_check", "true"}}, ports_, device,
             kPairsAtOnce) {
  const std::size_t bytes = ports_.size() * ports_[0].bytes() * kPairsAtOnce;
  staging_ = device.allocate_staging(bytes);
  lists_ = device.allocate(bytes);
  std::memset(staging_.get(), 0, bytes);
}

void ListMatcher::run(std::span<const Job> jobs, Queue& queue) {
  for (std::size_t done = 0; done < jobs.size(); done += kPairsAtOnce) {
    run_batch(jobs.subspan(done, std::min<std::size_t>(jobs.size() - done, kPairsAtOnce)), queue);
  }
}

void ListMatcher::run_batch(std::span<const Job> jobs, Queue& queue) {
  const int frames = static_cast<int>(jobs.size());
  const std::size_t bytes = ports_[0].bytes();
  std::array<PortData, 2> inputs;
  for (std::size_t side = 0; side < inputs.size(); ++side) {
    const PortData staged{&ports_[side], {staging_.get() + side * bytes, inputs.size() * bytes}};
    inputs[side] = {&ports_[side], {lists_.get() + side * bytes, inputs.size() * bytes}};
    for (int frame = 0; frame < frames; ++frame) {
      const std::size_t used = gather(*jobs[frame].features[side], jobs[frame].lists[side], staged, frame);
      queue.copy(inputs[side].memory[frame], staged.memory[frame], used);
    }
  }
  const PortData found = match_.enqueue(inputs, frames, queue);
  queue.finish();
  for (int frame = 0; frame < frames; ++frame) {
    const Job& job = jobs[frame];
    for (const auto& [first, second] :
         std::span(found.array<const FeaturePair>(kMatchPairs)[frame], *found.length()[frame])) {
      job.matches->push_back({job.lists[0][first], job.lists[1][second]});
    }
  }
}

}  // namespace skysift::mapping
