#include "pipeline/intake/finding/pair_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "pipeline/intake/finding/pair_names.h"
#include "pipeline/sources/pairs/matcher.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;
using pairs::BySide;
using pairs::kSides;

/// One side's videos in a folder, or its stills there.
struct Files {
  std::vector<std::string> names;
  std::vector<Candidate> candidates;  ///< One for each video, or one for all stills.
};

class InputPairer {
 public:
  explicit InputPairer(const SourceSpec& pair)
      : roots_{pair.path, pair.right.value().path}, pairing_(pair.right.value().pairing) {
    std::error_code ignored;
    is_one_place_ = fs::equivalent(roots_.left, roots_.right, ignored);
  }

  std::deque<Candidate> pair_up(BySide<std::deque<Candidate>> found) {
    for (const Side side : kSides) {
      for (const Candidate& candidate : found[side]) {
        if (!candidate.place->problem.empty()) {
          results_.push_back(candidate);
        }
      }
      if (found[side].empty() || (found[side].size() == 1 && !found[side][0].place->problem.empty())) {
        return std::move(results_);  // The other side's files would all be refused for the same cause.
      }
    }
    std::error_code ignored;
    if (fs::is_directory(roots_.left, ignored) && fs::is_directory(roots_.right, ignored)) {
      pair_folders(found);
    } else {
      pair_files(found.left.front(), found.right.front());
    }
    return std::move(results_);
  }

 private:
  void pair_files(const Candidate& left, const Candidate& right) {
    std::error_code ignored;
    const bool is_still = is_still_name(roots_.left.filename().native());
    if (fs::is_directory(roots_.left, ignored) || fs::is_directory(roots_.right, ignored) ||
        is_still != is_still_name(roots_.right.filename().native())) {
      refuse(left,
             fmt::format("cannot be paired with {}: a pair is two videos, two stills or two directories",
                         roots_.right.string()));
    } else if (is_one_place_) {
      refuse(left, "it is both the left and the right side");
    } else {
      add(left, {right.path(), pairing_, right.input().stills});
    }
  }

  void pair_folders(const BySide<std::deque<Candidate>>& found) {
    // By subfolder, and by whether they are stills.
    std::map<std::pair<fs::path, bool>, BySide<Files>> groups;
    for (const Side side : kSides) {
      for (const Candidate& candidate : found[side]) {
        const Candidate::Place& place = *candidate.place;
        if (place.problem.empty()) {
          const fs::path subfolder = fs::path(place.path).lexically_relative(roots_[side]);
          collect(candidate, side, groups[{subfolder, !place.stills.empty()}][side]);
        }
      }
    }
    for (const auto& [key, files] : groups) {
      if (key.second) {
        pair_stills(files);
      } else {
        pair_videos(files);
      }
    }
  }

  /// Where both sides lie in one folder, names that do not say "right" count as left.
  void collect(const Candidate& candidate, Side side, Files& files) const {
    const std::size_t known = files.names.size();
    std::ranges::copy_if(candidate.video.empty() ? candidate.place->stills : std::vector{candidate.video},
                         std::back_inserter(files.names), [&](const std::string& name) {
                           return !is_one_place_ || side_named_in(name).value_or(Side::kLeft) == side;
                         });
    if (files.names.size() > known) {
      files.candidates.push_back(candidate);
    }
  }

  /// Calls `paired` with the places of each two partners, and then `single` with the side and place of the
  /// rest.
  void go_through(const BySide<Files>& files, const auto& paired, const auto& single) const {
    BySide<std::vector<bool>> is_paired{std::vector<bool>(files.left.names.size()),
                                        std::vector<bool>(files.right.names.size())};
    for (const auto& [left, right] : pair_names(files.left.names, files.right.names, pairing_)) {
      is_paired.left[left] = is_paired.right[right] = true;
      paired(left, right);
    }
    for (const Side side : kSides) {
      for (std::size_t place = 0; place < is_paired[side].size(); ++place) {
        if (!is_paired[side][place]) {
          single(side, place);
        }
      }
    }
  }

  void pair_videos(const BySide<Files>& files) {
    go_through(
        files,
        [&](std::size_t left, std::size_t right) {
          add(files.left.candidates[left], {files.right.candidates[right].path(), pairing_});
        },
        [&](Side side, std::size_t place) { refuse_single(files[side].candidates[place], side); });
  }

  void pair_stills(const BySide<Files>& files) {
    const auto path_of = [&](Side side, std::size_t place) {
      return files[side].candidates.front().path() / files[side].names[place];
    };
    std::vector<std::string> paired_left;
    RightInput right{{}, pairing_};
    go_through(
        files,
        [&](std::size_t left_place, std::size_t right_place) {
          paired_left.push_back(files.left.names[left_place]);
          right.stills.push_back(path_of(Side::kRight, right_place));
        },
        [&](Side side, std::size_t place) { right.unmatched.emplace_back(side, path_of(side, place)); });
    if (paired_left.empty()) {
      const Side side = files.left.names.empty() ? Side::kRight : Side::kLeft;
      refuse_single(files[side].candidates.front(), side);
      return;
    }
    right.path = files.right.candidates.front().path();
    add(files.left.candidates.front(), std::move(right)).stills = std::move(paired_left);
  }

  /// Adds a result with a place of its own, and returns that.
  Candidate::Place& add_copy(const Candidate& candidate) {
    const auto place = std::make_shared<Candidate::Place>(*candidate.place);
    results_.emplace_back(candidate).place = place;
    return *place;
  }

  Candidate::Place& add(const Candidate& left, RightInput right) {
    Candidate::Place& place = add_copy(left);
    place.right = std::make_shared<const RightInput>(std::move(right));
    return place;
  }

  void refuse(const Candidate& candidate, std::string cause) {
    add_copy(candidate).problem = std::move(cause);
  }

  void refuse_single(const Candidate& candidate, Side side) {
    const Side other = pairs::opposite(side);
    refuse(candidate, fmt::format("the {} side, {}, has nothing of a matching name; align: order pairs files "
                                  "by their order instead",
                                  pairs::name_of(other), roots_[other].string()));
  }

  BySide<fs::path> roots_;
  Pairing pairing_;
  bool is_one_place_ = false;
  std::deque<Candidate> results_;
};

}  // namespace

std::deque<Candidate> pair_inputs(const SourceSpec& pair, std::deque<Candidate> left,
                                  std::deque<Candidate> right) {
  return InputPairer(pair).pair_up({std::move(left), std::move(right)});
}

}  // namespace skysift
