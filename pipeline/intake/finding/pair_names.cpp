#include "pipeline/intake/finding/pair_names.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "pipeline/sources/pairs/matcher.h"
#include "pipeline/text/parse_number.h"

namespace skysift {
namespace {

using Names = std::vector<std::string>;
using Partners = std::vector<std::pair<std::size_t, std::size_t>>;
using Key = std::vector<std::string>;
using pairs::BySide;
using pairs::kSides;

constexpr std::string_view kDigits = "0123456789";

std::string lower_stem_of(const std::string& name) {
  return to_lower(std::filesystem::path(name).stem().native());
}

/// Of a name that is a Unix time since 2001, in seconds or in thousandths, millionths or billionths.
std::optional<double> time_in(const std::string& name) {
  constexpr std::size_t kDigitsOfSeconds = 10;
  const std::string stem = lower_stem_of(name);
  const std::size_t digits = std::min(stem.find_first_not_of(kDigits), stem.size());
  const std::optional<double> number = parse_number(stem);
  if (!number || stem.starts_with('0') || digits < kDigitsOfSeconds || (digits - kDigitsOfSeconds) % 3 != 0) {
    return std::nullopt;
  }
  return *number / std::pow(10.0, static_cast<double>(digits - kDigitsOfSeconds));
}

/// The median time from one frame to the next. It is infinite for a single frame.
double usual_step(const std::deque<Frame>& frames) {
  std::vector<double> steps;
  for (std::size_t place = 1; place < frames.size(); ++place) {
    if (const double step = frames[place].info.time - frames[place - 1].info.time; step > 0) {
      steps.push_back(step);
    }
  }
  std::ranges::sort(steps);
  return steps.empty() ? HUGE_VAL : steps[(steps.size() - 1) / 2];
}

/// Nothing unless all names are times.
std::optional<Partners> pair_by_time(const BySide<const Names&>& names, const Pairing& pairing) {
  BySide<std::deque<Frame>> frames;
  for (const Side side : kSides) {
    for (const std::string& name : names[side]) {
      const std::optional<double> time = time_in(name);
      if (!time) {
        return std::nullopt;
      }
      frames[side].push_back({{std::ssize(frames[side]), *time, {}, {}}, {}});
    }
    std::ranges::sort(frames[side], {},
                      [](const Frame& frame) { return std::pair(frame.info.time, frame.info.index); });
  }
  pairs::Matcher matcher(pairing.tolerance.value_or(
      pairs::default_tolerance(usual_step(frames.left), usual_step(frames.right))));
  for (const Side side : kSides) {
    pairs::Matcher::Line& line = matcher.line(side);
    line.frames = std::move(frames[side]);
    line.origin = side == Side::kRight ? pairing.offset.value_or(0) : 0;
    line.period = 0;  // Stills may come in bursts, so the next name is always looked at.
    line.has_ended = true;
  }
  Partners partners;
  for (auto step = matcher.next(); !std::holds_alternative<pairs::Matcher::End>(step);
       step = matcher.next()) {
    if (const auto* match = std::get_if<pairs::Matcher::Match>(&step)) {
      partners.emplace_back(match->left.info.index, match->right.info.index);
    }
  }
  return partners;
}

/// Without their leading zeros.
Key numbers_in(const std::string& name) {
  const std::string stem = lower_stem_of(name);
  Key numbers;
  for (std::size_t start = stem.find_first_of(kDigits); start != std::string::npos;) {
    const std::size_t end = std::min(stem.find_first_not_of(kDigits, start), stem.size());
    start = std::min(stem.find_first_not_of('0', start), end - 1);
    numbers.push_back(stem.substr(start, end - start));
    start = stem.find_first_of(kDigits, end);
  }
  return numbers;
}

Key words_in(const std::string& name) {
  std::string stem = lower_stem_of(name);
  if (const std::optional<Side> side = side_named_in(name)) {
    const std::string_view word = pairs::name_of(*side);
    stem.erase(stem.find(word), word.size());
  }
  return {stem};
}

/// Blanks the numbers that name the cameras, as in cam0_17 and cam1_17: those that all files of each side
/// share. If all are shared, as when each side has one file, there is no telling, and none is blanked.
void blank_camera_numbers(BySide<std::vector<Key>>& keys) {
  const auto is_shared = [](const std::vector<Key>& side, std::size_t place) {
    return std::ranges::all_of(
        side, [&](const Key& key) { return place < key.size() && key[place] == side.front()[place]; });
  };
  if (keys.left.size() == 1 && keys.right.size() == 1) {
    return;
  }
  for (std::size_t place = 0; place < keys.left.front().size(); ++place) {
    if (is_shared(keys.left, place) && is_shared(keys.right, place)) {
      for (const Side side : kSides) {
        std::ranges::for_each(keys[side], [&](Key& key) { key[place].clear(); });
      }
    }
  }
}

BySide<std::vector<Key>> keys_of(const BySide<const Names&>& names, Key (*key_of)(const std::string&)) {
  BySide<std::vector<Key>> keys;
  for (const Side side : kSides) {
    std::ranges::transform(names[side], std::back_inserter(keys[side]), key_of);
  }
  return keys;
}

bool are_distinct(const std::vector<Key>& keys) {
  return std::set(keys.begin(), keys.end()).size() == keys.size();
}

Partners pair_by_key(const BySide<std::vector<Key>>& keys) {
  std::multimap<Key, std::size_t> unpaired;  // Several, if names differ only in their extensions.
  for (std::size_t place = 0; place < keys.right.size(); ++place) {
    unpaired.emplace(keys.right[place], place);
  }
  Partners partners;
  for (std::size_t place = 0; place < keys.left.size(); ++place) {
    if (const auto [first, end] = unpaired.equal_range(keys.left[place]); first != end) {
      partners.emplace_back(place, first->second);
      unpaired.erase(first);
    }
  }
  return partners;
}

}  // namespace

std::optional<Side> side_named_in(const std::string& name) {
  const std::string stem = lower_stem_of(name);
  const bool is_left = stem.find("left") != std::string::npos;
  if (is_left == (stem.find("right") != std::string::npos)) {
    return std::nullopt;
  }
  return is_left ? Side::kLeft : Side::kRight;
}

Partners pair_names(const Names& left, const Names& right, const Pairing& pairing) {
  if (pairing.by_order || left.empty() || right.empty()) {
    Partners partners;
    for (std::size_t place = 0; place < std::min(left.size(), right.size()); ++place) {
      partners.emplace_back(place, place);
    }
    return partners;
  }
  const BySide<const Names&> names{left, right};
  if (std::optional<Partners> partners = pair_by_time(names, pairing)) {
    return *partners;
  }
  BySide<std::vector<Key>> numbers = keys_of(names, numbers_in);
  blank_camera_numbers(numbers);
  const bool numbers_tell = are_distinct(numbers.left) && are_distinct(numbers.right);
  return pair_by_key(numbers_tell ? numbers : keys_of(names, words_in));
}

}  // namespace skysift
