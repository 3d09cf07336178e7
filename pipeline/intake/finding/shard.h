#pragma once

#include <string>
#include <string_view>

namespace skysift {

struct Candidate;

inline constexpr int kMaxShards = 100000;

/// One worker's share of the inputs. By default it is all of them.
///
/// Workers agree without talking to each other, since the share follows from a source's name alone. They may
/// be of different versions, so the rule in docs/scale-out.md must never change.
struct Shard {
  int index = 0;
  int count = 1;

  /// Reads "I/N". Throws UsageError, which begins with `origin`.
  static Shard parse(std::string_view text, std::string_view origin);

  [[nodiscard]] bool is_all() const { return count == 1; }
  [[nodiscard]] bool has(std::string_view name) const;
  /// A path that cannot be searched is in every shard, since it may hide inputs of any.
  [[nodiscard]] bool has(const Candidate& candidate) const;
  /// "shard 3/8".
  [[nodiscard]] std::string label() const;
};

}  // namespace skysift
