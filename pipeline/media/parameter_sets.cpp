#include "pipeline/media/parameter_sets.h"

#include <algorithm>

namespace skysift {
namespace {

/// More than the standards allow to be in force at once.
constexpr std::size_t kMaxParameterSets = 300;
constexpr std::size_t kMaxParameterSetBytes = 4096;

}  // namespace

void ParameterSets::remember(const PacketHead& head) {
  for (const std::span<const std::uint8_t> set : head.parameter_sets) {
    if (set.size() <= kMaxParameterSetBytes) {
      std::erase_if(sets_, [&](const auto& known) { return std::ranges::equal(known, set); });
      sets_.emplace_back(set.begin(), set.end());
    }
    if (sets_.size() > kMaxParameterSets) {
      sets_.pop_front();
    }
  }
}

av::Owned<AVPacket> ParameterSets::put_before(const AVPacket& packet) const {
  std::vector<std::uint8_t> prefix;
  for (const std::vector<std::uint8_t>& set : sets_) {
    prefix.insert(prefix.end(), {0, 0, 0, 1});
    prefix.insert(prefix.end(), set.begin(), set.end());
  }
  return av::join({{prefix, av::bytes_of(packet)}}, packet);
}

}  // namespace skysift
