#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/intake/candidate.h"
#include "pipeline/run/runner.h"
#include "pipeline/text/sparse_log.h"

namespace skysift {

/// Lets a run replace only those results that it makes anew, if perhaps with other options. Others that lie
/// in its way move to OUT/set-aside/N: those of other stages, of a larger part, of an unknown input, or of
/// one that has lost data.
///
/// What a source's results hold is kept as its "outputs": a word for each input of each sink, of the form
/// SINK:OUTLINE, which ends in @PART unless the whole source was taken. The word "lost" stands from
/// a loss of the input's data until the sink that keeps all sources in one place has been told. Thread-safe.
class EarlierResults {
 public:
  EarlierResults(const Graph& graph, std::filesystem::path out_dir, const Runner& runner);

  /// Whether every sink that stores such an input still has the results of the source `name`.
  [[nodiscard]] bool are_there(const Candidate& candidate, const std::string& name) const;

  /// Clears the way for the source `name`, which had these outputs so far, and returns those that it has from
  /// now on. If it `has_lost` data, none can be made again. Throws Error.
  std::string make_room(const Candidate& candidate, const std::string& name, const std::string& outputs,
                        bool has_lost);

  /// The keys of the sinks that may still have results of the source `name`, once `make_room` is done.
  [[nodiscard]] std::set<std::string> sinks_at_stake(const std::string& name) const;

  /// Sets aside what one sink has of the source `name`, which is about to end with less. Throws Error.
  void rescue(const Graph::Sink& sink, const std::string& name);

  /// Stores only once what has been set aside for a second time. It reads whole files, so it belongs
  /// outside the state's transaction.
  void save_space(const std::stop_token& stop);

 private:
  struct Move {
    std::filesystem::path shelter;
    std::filesystem::path result;  ///< Relative to it.
  };

  /// A sink that stores.
  struct Keeper {
    const Graph::Sink& description;
    Sink& sink;
    std::string prefix;  ///< "SINK:".
    std::vector<std::string> outlines;
  };

  void keep(const std::string& name, std::string_view reason,
            const std::vector<std::filesystem::path>& places);

  std::filesystem::path out_dir_;
  std::vector<Keeper> keepers_;
  std::mutex mutex_;         ///< For what follows.
  std::vector<Move> moves_;  ///< Since `save_space`.
  SparseLog log_;
};

}  // namespace skysift
