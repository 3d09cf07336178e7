#include "pipeline/sinks/colmap/pairs/appearance.h"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <random>
#include <span>
#include <utility>

#include "pipeline/core/host_device.h"
#include "pipeline/sinks/colmap/interruption.h"
#include "pipeline/sinks/colmap/keyframe.h"
#include "pipeline/threads/in_parallel.h"

namespace skysift::mapping {
namespace {

using Signature = AppearanceIndex::Signature;
using Vector = std::array<int, kDescriptorBytes>;

constexpr int kSignatureBits = 256;
constexpr int kKeyframesForMean = 32;
constexpr int kSortings = 16;
constexpr int kMostSortingsAtOnce = 8;  ///< Each takes half as much memory as the signatures.
constexpr std::size_t kReach = 32;      ///< How far to each side a signature looks in a sorting.
/// Unrelated signatures differ in about half of their bits, and two views of one spot in about a sixth.
constexpr int kUnrelatedDistance = 60;
/// A signature with so many near copies is of an overlay or a pattern, and tells nothing of the place.
constexpr int kMostCopies = 24;
constexpr int kCopyDistance = 24;

/// The Walsh-Hadamard transform. After random changes of sign, it is a cheap random rotation.
void rotate(Vector& values) {
  for (std::size_t half = 1; half < values.size(); half *= 2) {
    for (std::size_t start = 0; start < values.size(); start += 2 * half) {
      for (std::size_t i = start; i < start + half; ++i) {
        const int sum = values[i] + values[i + half];
        values[i + half] = values[i] - values[i + half];
        values[i] = sum;
      }
    }
  }
}

class Signer {
 public:
  /// The planes pass through `mean`, so that each splits the descriptors about evenly.
  explicit Signer(const Vector& mean) : mean_(mean) {
    std::mt19937 random;  // The standard fixes its numbers.
    for (Vector& signs : signs_) {
      std::ranges::generate(signs, [&] { return random() % 2 == 0 ? 1 : -1; });
    }
  }

  Signature operator()(const std::uint8_t* descriptor) const {
    Signature signature{};
    std::size_t bit = 0;
    for (const Vector& signs : signs_) {
      Vector values;
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = (descriptor[i] - mean_[i]) * signs[i];
      }
      rotate(values);
      for (const int value : values) {
        signature[bit / 64] |= static_cast<std::uint64_t>(value > 0) << bit % 64;
        ++bit;
      }
    }
    return signature;
  }

 private:
  Vector mean_;
  std::array<Vector, kSignatureBits / kDescriptorBytes> signs_{};
};

std::size_t used_count(const std::vector<std::uint8_t>& descriptors) {
  return std::min(descriptors.size() / kDescriptorBytes, AppearanceIndex::kFeaturesPerKeyframe);
}

Vector mean_descriptor(int keyframes, const std::function<std::vector<std::uint8_t>(int)>& descriptors_of) {
  Vector mean{};
  int count = 0;
  for (int keyframe = 0; keyframe < keyframes; keyframe += divide_up(keyframes, kKeyframesForMean)) {
    const std::vector<std::uint8_t> descriptors = descriptors_of(keyframe);
    for (std::size_t i = 0; i < used_count(descriptors) * kDescriptorBytes; ++i) {
      mean[i % kDescriptorBytes] += descriptors[i];
    }
    count += static_cast<int>(used_count(descriptors));
  }
  for (int& value : mean) {
    value = (value + count / 2) / std::max(count, 1);
  }
  return mean;
}

/// Counts bits in a way that needs no instruction for it, which the oldest x86-64 lacks.
int distance(const Signature& one, const Signature& other) {
  std::uint64_t byte_counts = 0;
  for (std::size_t word = 0; word < one.size(); ++word) {
    std::uint64_t bits = one[word] ^ other[word];
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    byte_counts += (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F;
  }
  const std::uint64_t pair_counts = (byte_counts + (byte_counts >> 8)) & 0x00FF00FF00FF00FF;
  return static_cast<int>(pair_counts * 0x0001000100010001 >> 48);
}

/// Each entry has 32 bits of a signature, and below them its index.
std::vector<std::uint64_t> sort_by_bits(std::span<const Signature> signatures, int sorting) {
  constexpr int kStep = kSignatureBits / kSortings;
  const int word = sorting * kStep / 64;
  std::vector<std::uint64_t> order;
  order.reserve(signatures.size());
  for (const Signature& signature : signatures) {
    order.push_back(std::rotl(signature[word], sorting * kStep % 64) >> 32 << 32 | order.size());
  }
  std::ranges::sort(order);
  return order;
}

/// What one signature has met.
struct Ballot {
  int keyframe = 0;
  std::uint8_t distance = kUnrelatedDistance;
  std::uint8_t sorting = 0;
  bool is_common = false;

  void offer(int other_keyframe, int other_distance) {
    if (other_distance < distance) {
      keyframe = other_keyframe;
      distance = other_distance;
    }
  }
  /// The earlier sorting wins a tie, whichever ended first.
  static Ballot join(const Ballot& one, const Ballot& other) {
    Ballot best =
        std::pair(one.distance, one.sorting) < std::pair(other.distance, other.sorting) ? one : other;
    best.is_common = one.is_common || other.is_common;
    return best;
  }
  [[nodiscard]] int weight() const {
    const int margin = is_common ? 0 : kUnrelatedDistance - distance;
    return margin * margin;
  }
};

std::vector<Ballot> meet_neighbours(std::span<const Signature> signatures, std::span<const int> owners,
                                    int sorting, const PairFilter& is_wanted) {
  const std::vector<std::uint64_t> order = sort_by_bits(signatures, sorting);
  std::vector ballots(signatures.size(), Ballot{.sorting = static_cast<std::uint8_t>(sorting)});
  std::vector<std::uint8_t> copies(signatures.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    const auto one = static_cast<std::uint32_t>(order[place]);
    for (std::size_t before = place - std::min(place, kReach); before < place; ++before) {
      const auto other = static_cast<std::uint32_t>(order[before]);
      const int apart = distance(signatures[one], signatures[other]);
      if (apart <= kCopyDistance) {
        ballots[one].is_common |= ++copies[one] >= kMostCopies;
        ballots[other].is_common |= ++copies[other] >= kMostCopies;
      }
      if (apart < kUnrelatedDistance && is_wanted(owners[one], owners[other])) {
        ballots[one].offer(owners[other], apart);
        ballots[other].offer(owners[one], apart);
      }
    }
  }
  return ballots;
}

Candidates count_votes(std::span<const Ballot> ballots, std::span<const int> owners, int keyframes) {
  Candidates candidates(keyframes);
  std::size_t next = 0;
  for (int keyframe = 0; keyframe < keyframes; ++keyframe) {
    std::map<int, int> votes;
    for (; next < owners.size() && owners[next] == keyframe; ++next) {
      if (const int weight = ballots[next].weight(); weight > 0) {
        votes[ballots[next].keyframe] += weight;
      }
    }
    std::vector<Candidate> all;
    for (const auto& [other, weight] : votes) {
      all.push_back({other, static_cast<float>(weight)});
    }
    candidates[keyframe].resize(std::min(all.size(), kMostCandidates));
    std::ranges::partial_sort_copy(all, candidates[keyframe], is_more_promising);
  }
  return candidates;
}

}  // namespace

AppearanceIndex::AppearanceIndex(int keyframes,
                                 const std::function<std::vector<std::uint8_t>(int)>& descriptors_of)
    : keyframes_(keyframes) {
  const Signer sign(mean_descriptor(keyframes, descriptors_of));
  std::vector<std::vector<Signature>> by_keyframe(keyframes);
  in_parallel(keyframes, available_cores(), [&](int keyframe, int /*thread*/) {
    const std::vector<std::uint8_t> descriptors = descriptors_of(keyframe);
    for (std::size_t feature = 0; feature < used_count(descriptors); ++feature) {
      by_keyframe[keyframe].push_back(sign(&descriptors[feature * kDescriptorBytes]));
    }
  });
  signatures_.reserve(keyframes * kFeaturesPerKeyframe);
  owners_.reserve(signatures_.capacity());
  for (int keyframe = 0; keyframe < keyframes; ++keyframe) {
    std::ranges::copy(std::exchange(by_keyframe[keyframe], {}), std::back_inserter(signatures_));
    owners_.resize(signatures_.size(), keyframe);
  }
}

Candidates AppearanceIndex::find_similar(const PairFilter& is_wanted, const std::stop_token& stop) const {
  std::vector<Ballot> ballots(signatures_.size());
  std::mutex mutex;
  in_parallel(kSortings, std::min(available_cores(), kMostSortingsAtOnce), [&](int sorting, int /*thread*/) {
    leave_if_stopped(stop);
    const std::vector<Ballot> met = meet_neighbours(signatures_, owners_, sorting, is_wanted);
    const std::lock_guard lock(mutex);
    std::ranges::transform(ballots, met, ballots.begin(), Ballot::join);
  });
  return count_votes(ballots, owners_, keyframes_);
}

}  // namespace skysift::mapping
