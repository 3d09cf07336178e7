#include "pipeline/intake/finding/find_inputs.h"

#include <algorithm>
#include <map>
#include <set>

#include "pipeline/core/error.h"
#include "pipeline/intake/finding/listing.h"
#include "pipeline/intake/finding/pair_inputs.h"
#include "pipeline/intake/finding/sidecars.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

class Finder {
 public:
  explicit Finder(const fs::path& out_dir) : out_dir_(out_dir) {}

  void add(const SourceSpec& source) {
    selection_ = source.selection;
    std::error_code error;
    const fs::file_status status = fs::status(source.path, error);
    if (error) {
      refuse(source.path, 1, error.message());
    } else if (!fs::is_directory(status)) {
      if (is_new_outsider(source.path)) {
        add_place({source.path, selection_}, stamp_at(source.path).bytes, 1);
        found_.back().sidecar = sidecar_of(source.path);
      }
    } else if (!search(source.path, 0)) {
      refuse(source.path, 1, "the directory holds no videos or stills");
    }
  }

  /// Each side is searched on its own, since both may lie in one folder.
  void add_pair(const SourceSpec& pair) {
    const auto find_side = [&](const std::string& path) {
      SourceSpec side = pair;
      side.path = path;
      Finder finder(out_dir_);
      finder.add(side);
      return finder.take();
    };
    std::ranges::move(pair_inputs(pair, find_side(pair.path), find_side(pair.right.value().path)),
                      std::back_inserter(found_));
  }

  std::deque<Candidate> take() { return std::move(found_); }

 private:
  void add_place(Candidate::Place place, std::uint64_t bytes, int name_parts) {
    found_.push_back({std::make_shared<Candidate::Place>(std::move(place)), "", bytes, name_parts});
  }

  void refuse(const fs::path& path, int name_parts, std::string cause) {
    add_place({path, selection_, {}, std::move(cause)}, 0, name_parts);
  }

  /// A shell's wildcard gives many files of one folder, which is listed once for them all.
  std::string sidecar_of(const fs::path& file) {
    auto known = sidecars_.find(file.parent_path());
    if (known == sidecars_.end()) {
      known = sidecars_.emplace(file.parent_path(), Sidecars::beside(file)).first;
    }
    return known->second.name_for(file.filename());
  }

  /// For a file that was given itself or is reached through a link. Only these need to be remembered, since
  /// no folder is searched twice.
  bool is_new_outsider(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (error) {
      return true;
    }
    const bool is_listed = folders_.contains(real.parent_path()) && is_listed_file(real.filename().native());
    return !is_listed && outsiders_.insert(real).second;
  }

  /// Returns whether there was anything to find. `depth` counts the folders below the one that was given.
  bool search(const fs::path& folder, int depth) {
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    if (!error && !folders_.insert(real).second) {
      return true;
    }
    Listing listing;
    try {
      listing = list_folder(folder, out_dir_, depth);
    } catch (const Error& failure) {
      refuse(folder, std::max(depth, 1), failure.what());
      return true;
    }
    const auto is_new = [&](const Listing::Entry& file) {
      return file.is_link ? is_new_outsider(folder / file.name) : !outsiders_.contains(real / file.name);
    };

    bool found = !listing.stills.empty();
    const auto place = std::make_shared<Candidate::Place>(Candidate::Place{folder, selection_});
    // The listing shrinks as the candidates grow, so that they can have its memory.
    for (; !listing.entries.empty(); listing.entries.pop_front()) {
      Listing::Entry& entry = listing.entries.front();
      found |= !entry.is_folder || search(folder / entry.name, depth + 1);
      if (!entry.is_folder && is_new(entry)) {
        found_.push_back(
            {place, std::move(entry.name), entry.stamp.bytes, depth + 1, std::move(entry.sidecar)});
      }
    }

    Candidate::Place stills{folder, selection_};
    std::uint64_t bytes = 0;
    for (Listing::Entry& still : listing.stills) {
      if (is_new(still)) {
        stills.stills.push_back(std::move(still.name));
        bytes += still.stamp.bytes;
      }
    }
    if (!stills.stills.empty()) {
      add_place(std::move(stills), bytes, std::max(depth, 1));
    }
    return found;
  }

  const fs::path& out_dir_;
  Selection selection_;
  std::set<std::string> folders_;  ///< Both hold canonical paths.
  std::set<std::string> outsiders_;
  std::map<fs::path, Sidecars> sidecars_;  ///< By folder.
  std::deque<Candidate> found_;
};

/// Gives each of the namesakes one more parent folder. False if no name has changed.
bool lengthen_shared_names(std::deque<Candidate>& candidates) {
  // Hashes take less memory than names, and the worst that a collision does is to lengthen two of them.
  std::deque<std::size_t> hashes;
  const auto hash_of = [](const Candidate& candidate) { return std::hash<std::string>()(candidate.name()); };
  for (const Candidate& candidate : candidates) {
    if (candidate.place->problem.empty()) {
      hashes.push_back(hash_of(candidate));
    }
  }
  std::ranges::sort(hashes);

  bool changed = false;
  for (Candidate& candidate : candidates) {
    if (candidate.place->problem.empty() && std::ranges::equal_range(hashes, hash_of(candidate)).size() > 1 &&
        candidate.name_of(candidate.name_parts + 1)) {
      ++candidate.name_parts;
      changed = true;
    }
  }
  return changed;
}

}  // namespace

std::deque<Candidate> find_inputs(std::span<const SourceSpec> sources, const fs::path& out_dir) {
  Finder finder(out_dir);
  for (const SourceSpec& source : sources) {
    if (source.right) {
      finder.add_pair(source);
    } else {
      finder.add(source);
    }
  }
  std::deque<Candidate> candidates = finder.take();
  while (lengthen_shared_names(candidates)) {
  }
  return candidates;
}

}  // namespace skysift
