#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "pipeline/intake/candidate.h"
#include "pipeline/intake/resume/fingerprint.h"
#include "pipeline/intake/resume/name_locks.h"
#include "pipeline/intake/resume/readings.h"
#include "pipeline/storage/database.h"

namespace skysift {

/// An input as it is now, and what is to be made of it.
struct Request {
  Candidate candidate;
  std::string path;  ///< Canonical.
  Stamp stamp;
  Stamp right_stamp;  ///< Of a pair.
  Fingerprint print;
  std::string recipe;
  bool even_if_finished = false;
};

/// The ledger's answer to a request.
struct Claim {
  enum class Verdict {
    kGranted,  ///< The name is the caller's until `release`.
    kFinished,
    kBusyHere,
    kBusyElsewhere,
    kRefused,
  };

  Verdict verdict = Verdict::kGranted;
  std::int64_t id = 0;
  std::string name;
  std::string problem;  ///< Of a finished input that was damaged, or of one that is refused.
  /// Of a folder that was complete and has grown: so many of its first stills have their results.
  std::size_t unchanged_stills = 0;
  ReadingsBySink earlier = {};  ///< Of one that is granted.
};

/// Which input has which name, and which are finished. It outlasts the process, and others may use it at the
/// same time; docs/formats.md gives its format. Thread-safe. Throws Error with the file and the cause.
class Ledger {
 public:
  struct Settings {
    bool force = false;  ///< Only what this process has finished counts.
    /// Progress is kept for each of these, so graphs with other sinks do not undo each other's.
    std::vector<std::string> sinks;
    /// Whether the results of a finished source are still there.
    std::function<bool(const Candidate&, const std::string& name)> has_results;
    /// Comes before a name is granted. It gets what it returned for that name the last time, and whether the
    /// input has lost data since. If it throws Error, the input is refused.
    std::function<std::string(const Candidate&, const std::string& name, const std::string& outputs,
                              bool has_lost)>
        make_room;
    std::stop_token stop;  ///< Cuts short the waits for other processes.
  };

  explicit Ledger(Settings settings);

  /// Call it before any other method but `reserve`. With an empty path, nothing outlasts the process.
  void open(const std::filesystem::path& path);

  /// Keeps a camera's name from the files.
  void reserve(const std::string& name);

  /// The fingerprint of an input that has not been touched since it was last claimed.
  [[nodiscard]] std::optional<Fingerprint> recall(const std::string& path, const Stamp& stamp);

  /// Those that are granted count as unfinished from now on, also after a power cut.
  std::vector<Claim> claim(std::span<const Request> requests);
  /// Marks a granted input as finished. `problem` is empty if it is complete.
  void finish(const Claim& claim, const std::string& problem, const Coverage& coverage);
  /// Tells what one sink's results of a granted input are made from. `finish` does so for all.
  void save_reading(const Claim& claim, const std::string& sink, const Reading& reading);
  /// Does not throw.
  void release(const Claim& claim);

 private:
  struct Source;

  void connect();
  Claim claim_one(const Request& request);
  std::optional<std::string> begin(Source& source, const Request& request, const Claim& claim);
  bool knows(const Claim& claim);
  void read_progress(Source& source);
  void save(const Source& source, const Request& request);
  std::optional<Source> recognise(const Request& request);
  std::vector<Source> select(const std::string& condition,
                             std::initializer_list<Database::Argument> arguments);
  std::string free_name(const Request& request);
  [[nodiscard]] bool has_results_for(const Source& source, const Request& request) const;
  [[nodiscard]] bool is_finished(const Source& source, const Request& request) const;

  const Settings settings_;
  const std::string run_;  ///< Tells this process's entries from those of others.
  std::mutex mutex_;
  std::filesystem::path path_;
  std::unique_ptr<Database> database_;
  NameLocks locks_;
  std::set<std::string> reserved_;  ///< As keys.
};

}  // namespace skysift
