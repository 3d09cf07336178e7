#include "pipeline/intake/resume/earlier_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/graph/only_option.h"
#include "pipeline/intake/resume/link_copies.h"
#include "pipeline/intake/resume/recipe.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/image_folder.h"
#include "pipeline/storage/output_marker.h"
#include "pipeline/storage/set_aside.h"

namespace skysift {
namespace {

using Words = std::set<std::string>;

constexpr const char* kLostWord = "lost";

Words split_words(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

/// Takes the words that begin with `prefix` out of `words`.
Words take_words(Words& words, const std::string& prefix) {
  Words taken;
  for (auto word = words.lower_bound(prefix); word != words.end() && word->starts_with(prefix);) {
    taken.insert(words.extract(word++));
  }
  return taken;
}

/// Whether there are earlier outputs, and each is made again: of the same part, or of the whole.
bool are_made_again(const Words& earlier, const Words& now) {
  return !earlier.empty() && std::ranges::all_of(earlier, [&](const std::string& word) {
    return now.contains(word) || now.contains(word.substr(0, word.find('@')));
  });
}

bool takes(const Graph::Sink& sink, const Input& input) {
  return takes_all(sink, input.stills.empty() ? "videos" : "stills");
}

bool lies_below(const std::filesystem::path& file, const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::path way = std::filesystem::relative(file, folder, error);
  return !way.empty() && *way.begin() != "..";
}

/// A sink does not hold a set of images that the user has thinned out, but the rest is worth keeping.
bool has_any_result(const Sink& sink, const std::string& name) {
  const std::filesystem::path place = sink.place_of(name);
  return sink.holds(name) ||
         std::ranges::any_of(ImageFolder::listed(place / kImageListName),
                             [&](const std::string& image) { return is_taken(place / image); });
}

}  // namespace

EarlierResults::EarlierResults(const Graph& graph, std::filesystem::path out_dir, const Runner& runner)
    : out_dir_(std::move(out_dir)) {
  for (const Graph::Sink& sink : graph.sinks) {
    if (sink.stores()) {
      keepers_.push_back({sink, runner.sink(sink), sink_key(sink) + ":", outlines_of(graph, sink)});
    }
  }
}

bool EarlierResults::are_there(const Candidate& candidate, const std::string& name) const {
  const Input input = candidate.input();
  return std::ranges::all_of(keepers_, [&](const Keeper& keeper) {
    return !takes(keeper.description, input) || keeper.sink.holds(name);
  });
}

std::string EarlierResults::make_room(const Candidate& candidate, const std::string& name,
                                      const std::string& outputs, bool has_lost) {
  const Input input = candidate.input();
  const std::string part = part_suffix(input.selection);
  Words words = has_lost ? Words{kLostWord} : split_words(outputs);
  std::vector<std::filesystem::path> in_the_way;
  for (const Keeper& keeper : keepers_) {
    if (!takes(keeper.description, input)) {
      continue;
    }
    const std::filesystem::path place = keeper.sink.place_of(name);
    if (place.empty()) {
      if (words.erase(kLostWord) > 0) {
        keeper.sink.note_loss(name);
      }
      continue;
    }
    if (!input.stills.empty() && lies_below(input.stills.front(), place)) {
      throw Error("its results would replace it; choose another output folder");
    }
    Words now;
    for (const std::string& outline : keeper.outlines) {
      now.insert(fmt::format("{}{}{}", keeper.prefix, outline, part));
    }
    if (!are_made_again(take_words(words, keeper.prefix), now) && has_any_result(keeper.sink, name)) {
      in_the_way.push_back(place);
    }
    words.merge(now);
  }
  if (!in_the_way.empty()) {
    keep(name, "this run does not make again", in_the_way);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::set<std::string> EarlierResults::sinks_at_stake(const std::string& name) const {
  std::set<std::string> keys;
  for (const Keeper& keeper : keepers_) {
    // A sink that keeps all sources in one place knows best what it has.
    if (keeper.sink.place_of(name).empty() || has_any_result(keeper.sink, name)) {
      keys.insert(sink_key(keeper.description));
    }
  }
  return keys;
}

void EarlierResults::rescue(const Graph::Sink& sink, const std::string& name) {
  for (const Keeper& keeper : keepers_) {
    if (keeper.description.name != sink.name) {
      continue;
    }
    if (const std::filesystem::path place = keeper.sink.place_of(name); place.empty()) {
      keeper.sink.note_loss(name);
    } else if (has_any_result(keeper.sink, name)) {
      keep(name, "this run may have fewer frames or less telemetry than", {place});
    }
  }
}

void EarlierResults::keep(const std::string& name, std::string_view reason,
                          const std::vector<std::filesystem::path>& places) {
  std::vector<std::string> results;
  results.reserve(places.size());
  for (const std::filesystem::path& place : places) {
    results.push_back(place.lexically_relative(out_dir_));
  }
  const std::filesystem::path shelter = set_aside(results, out_dir_, out_dir_);
  const std::lock_guard lock(mutex_);
  for (const std::string& result : results) {
    moves_.push_back({shelter, result});
  }
  log_.warn(fmt::format("{}: {} what is in {}, so that is kept under {}", name, reason,
                        places.front().string(), shelter.string()));
}

void EarlierResults::save_space(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const std::vector<Move> moves = std::exchange(moves_, {});
  lock.unlock();
  for (const Move& move : moves) {
    link_copies(move.shelter, move.result, stop);
  }
}

}  // namespace skysift
