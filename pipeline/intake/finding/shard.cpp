#include "pipeline/intake/finding/shard.h"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>

#include "pipeline/intake/candidate.h"
#include "pipeline/storage/digest.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

std::optional<int> parse_shard_number(std::string_view text) {
  text = trim(text);
  int number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole = error == std::errc() && stop == text.data() + text.size();
  return is_whole && number >= 0 ? std::optional(number) : std::nullopt;
}

/// Names that differ only in letter case compete for one name in the output folder. In one shard, they get
/// theirs in the same order as without shards. ASCII is all that every host folds alike.
std::uint64_t shard_key(std::string_view name) {
  constexpr int kHexDigits = 16;
  return std::stoull(digest_of(to_lower(name)).substr(0, kHexDigits), nullptr, 16);
}

/// Lamping and Veach's jump consistent hash, in integers. As shards are added, a key only ever moves to the
/// newest, so most cameras stay with their worker. Each step draws the next shard that the key would move to.
int shard_of_key(std::uint64_t key, int count) {
  constexpr std::uint64_t kMultiplier = 2862933555777941757;
  constexpr int kDrawBits = 31;
  for (std::uint64_t shard = 0;;) {
    key = key * kMultiplier + 1;
    const std::uint64_t draw = (key >> (64 - kDrawBits)) + 1;
    const std::uint64_t next = ((shard + 1) << kDrawBits) / draw;
    if (next >= static_cast<std::uint64_t>(count)) {
      return static_cast<int>(shard);
    }
    shard = next;
  }
}

}  // namespace

Shard Shard::parse(std::string_view text, std::string_view origin) {
  const std::size_t slash = text.find('/');
  const std::optional<int> index = parse_shard_number(text.substr(0, slash));
  const std::optional<int> count =
      slash == std::string_view::npos ? std::nullopt : parse_shard_number(text.substr(slash + 1));
  if (!index || !count) {
    refuse(origin, fmt::format("{} is not I/N, such as 0/8 for the first of eight shards", in_quotes(text)));
  }
  if (*count < 1 || *count > kMaxShards) {
    refuse(origin, fmt::format("the number of shards is {}, expected 1..{}", *count, kMaxShards));
  }
  if (*index >= *count) {
    refuse(origin, fmt::format("there is no shard {0}/{1}: they count from 0/{1} to {2}/{1}", *index, *count,
                               *count - 1));
  }
  return {*index, *count};
}

bool Shard::has(std::string_view name) const {
  return shard_of_key(shard_key(name), count) == index;
}

bool Shard::has(const Candidate& candidate) const {
  return is_all() || candidate.is_unsearched() || has(candidate.name());
}

std::string Shard::label() const {
  return fmt::format("shard {}/{}", index, count);
}

}  // namespace skysift
