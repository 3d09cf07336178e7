#include "pipeline/text/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/text/letters.h"
#include "pipeline/text/looks_like_url.h"

namespace skysift {
namespace {

constexpr std::size_t kMaxQuotedBytes = 200;

/// Counts insertions, deletions, replacements, and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> two_above(to.size() + 1);
  std::vector<std::size_t> above(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    std::swap(two_above, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      row[j] = std::min({replaced, above[j] + 1, row[j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// Such as "keypoints" for "max_keypoints".
bool is_short_for(std::string_view part, std::string_view whole) {
  return part.size() >= 3 && (whole.starts_with(part) || whole.ends_with(part));
}

}  // namespace

void refuse(std::string_view origin, std::string_view cause) {
  throw UsageError(fmt::format("{}: {}", origin, cause));
}

void refuse(std::string_view origin, std::string_view owner, std::string_view cause) {
  throw UsageError(fmt::format("{}: {}: {}", origin, owner, cause));
}

std::string in_quotes(std::string_view text) {
  const std::string shown = without_password(text);
  return fmt::format("{:?}{}", shown.substr(0, kMaxQuotedBytes), shown.size() > kMaxQuotedBytes ? "..." : "");
}

std::string node_label(std::string_view noun, std::string_view name) {
  return fmt::format("{} {}", noun, in_quotes(name));
}

std::string list_alternatives(const std::vector<std::string>& words) {
  std::string list;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) {
      list += i + 1 == words.size() ? " or " : ", ";
    }
    list += words[i];
  }
  return list;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), lower_case);
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string>& known) {
  const std::string written = to_lower(name.substr(0, kMaxQuotedBytes));
  std::optional<std::string> nearest;
  std::size_t least_distance = 0;
  for (const std::string& candidate : known) {
    const std::string meant = to_lower(candidate);
    const std::size_t distance = edit_distance(written, meant);
    const std::size_t tolerance = std::max(written.size(), meant.size()) / 3;
    const bool is_near =
        distance <= tolerance || is_short_for(written, meant) || is_short_for(meant, written);
    if (is_near && (!nearest || distance < least_distance)) {
      nearest = candidate;
      least_distance = distance;
    }
  }
  return nearest;
}

}  // namespace skysift
