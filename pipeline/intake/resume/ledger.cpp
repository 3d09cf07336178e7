#include "pipeline/intake/resume/ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "pipeline/core/error.h"
#include "pipeline/intake/resume/grown_folder.h"
#include "pipeline/intake/resume/lost_data.h"
#include "pipeline/intake/resume/names.h"
#include "pipeline/intake/resume/right_stamps.h"
#include "pipeline/storage/atomic_file.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr auto kSchema = std::to_array<const char*>({
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE,"
    " wanted TEXT, path TEXT, bytes INTEGER, modified INTEGER, changed INTEGER,"
    " content TEXT, folder TEXT, landmarks TEXT, outputs TEXT)",
    "CREATE TABLE progress (source INTEGER, sink TEXT, recipe TEXT, finished_by TEXT, problem TEXT,"
    " PRIMARY KEY (source, sink)) WITHOUT ROWID",
    "CREATE INDEX by_path ON sources (path)",
    "CREATE INDEX by_content ON sources (content, wanted)",
});

/// docs/formats.md describes it. The id spells "SkyL".
constexpr Database::Format kLedgerFormat{
    .id = 0x536B794C, .version = 1, .page_bytes = 4096, .schema = kSchema};

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

/// Whether the file at `earlier` is still there, and is not the one at `path`.
bool is_separate_copy(const fs::path& earlier, const Stamp& stamp, const fs::path& path) {
  std::error_code error;
  const bool is_there = fs::is_directory(earlier, error) || stamp_at(earlier).has_data_of(stamp);
  return is_there && !fs::equivalent(earlier, path, error);
}

}  // namespace

/// A row of the table `sources`, with its progress in this graph's sinks.
struct Ledger::Source {
  std::int64_t id = 0;
  std::string name;
  std::string path;
  Stamp stamp;
  Fingerprint print;
  std::string outputs;
  Stamp right_stamp = {};  ///< Read only for a pair that is claimed.
  std::string recipe = {};
  std::string finished_by = {};
  std::string problem = {};
};

Ledger::Ledger(Settings settings) : settings_(std::move(settings)), run_(random_token()) {}

void Ledger::open(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  path_ = path;
  connect();
}

void Ledger::connect() {
  if (!path_.empty()) {
    make_folders(path_.parent_path());
    locks_.share_through(fs::path(path_).replace_extension(".locks"));
  }
  database_ = std::make_unique<Database>(path_, settings_.stop, kLedgerFormat);
}

void Ledger::reserve(const std::string& name) {
  const std::lock_guard lock(mutex_);
  reserved_.insert(name_key(name));
}

std::vector<Ledger::Source> Ledger::select(const std::string& condition,
                                           std::initializer_list<Database::Argument> arguments) {
  const std::string columns = "id, name, path, bytes, modified, changed, content, folder, landmarks, outputs";
  std::vector<Source> sources;
  for (const Database::Row& row : database_->run(
           fmt::format("SELECT {} FROM sources WHERE {} ORDER BY id DESC", columns, condition), arguments)) {
    sources.push_back({.id = std::stoll(row[0]),
                       .name = row[1],
                       .path = row[2],
                       .stamp = {as_unsigned(row[3]), as_unsigned(row[4]), as_unsigned(row[5])},
                       .print = {.content = row[6], .folder = row[7], .marks = {}, .landmarks = row[8]},
                       .outputs = row[9]});
    read_progress(sources.back());
  }
  return sources;
}

/// There is none unless one run has left it for all of the sinks.
void Ledger::read_progress(Source& source) {
  std::set<std::vector<Database::Row>> states;
  for (const std::string& sink : settings_.sinks) {
    states.insert(
        database_->run("SELECT recipe, finished_by, problem FROM progress WHERE source = ? AND sink = ?",
                       {source.id, sink}));
  }
  if (states.size() == 1 && !states.begin()->empty()) {
    const Database::Row& row = states.begin()->front();
    source.recipe = row[0];
    source.finished_by = row[1];
    source.problem = row[2];
  }
}

std::optional<Fingerprint> Ledger::recall(const std::string& path, const Stamp& stamp) {
  const std::lock_guard lock(mutex_);
  if (database_->has_moved()) {
    return std::nullopt;
  }
  // A pair has the path and the stamp of its left side, but not its fingerprint.
  const std::vector<Source> sources = select("path = ? AND folder NOT LIKE '%&%'", {path});
  const auto found = std::ranges::find(sources, stamp, &Source::stamp);
  return found != sources.end() ? std::optional(found->print) : std::nullopt;
}

std::vector<Claim> Ledger::claim(std::span<const Request> requests) {
  const std::lock_guard lock(mutex_);
  if (database_->has_moved()) {  // The output folder was cleared while we ran.
    connect();
  }
  std::vector<Claim> claims;
  try {
    database_->transact([&] {
      for (const Request& request : requests) {
        claims.push_back(claim_one(request));
      }
    });
  } catch (...) {
    for (const Claim& claim : claims) {
      if (claim.verdict == Claim::Verdict::kGranted) {
        locks_.release(claim.id);
      }
    }
    throw;
  }
  return claims;
}

Claim Ledger::claim_one(const Request& request) {
  using enum Claim::Verdict;
  std::optional<Source> source = recognise(request);
  if (!source) {
    for (const Source& whole : select("path = ?", {request.path})) {
      if (request.print.is_remainder_of(whole.print) && whole.problem.empty() &&
          has_results_for(whole, request)) {
        return {kFinished, whole.id, whole.name, ""};
      }
    }
    source.emplace();
    source->name = free_name(request);
    source->id = std::stoll(database_->run("SELECT coalesce(max(id), 0) + 1 FROM sources").at(0).at(0));
  }
  Claim claim{kGranted, source->id, source->name, source->problem};
  if (const NameLocks::Attempt attempt = locks_.take(source->id); attempt != NameLocks::Attempt::kTaken) {
    claim.verdict = attempt == NameLocks::Attempt::kHeldHere ? kBusyHere : kBusyElsewhere;
    return claim;
  }
  try {
    if (request.candidate.place->right) {
      source->right_stamp = RightStamps(*database_).read(source->id);
    }
    if (source->problem.empty() && request.stamp.bytes > source->stamp.bytes &&
        has_results_for(*source, request)) {
      claim.unchanged_stills = count_unchanged_stills(request.candidate, source->print, source->stamp);
    }
    if (is_finished(*source, request)) {
      claim.verdict = kFinished;
      if (source->path != request.path || source->stamp != request.stamp ||
          !source->right_stamp.has_data_of(request.right_stamp)) {
        save(*source, request);
      }
    } else if (std::optional<std::string> obstacle = begin(*source, request, claim)) {
      claim = {kRefused, source->id, source->name, std::move(*obstacle)};
    } else {
      save(*source, request);
      claim.earlier = Readings(*database_).read(source->id);
    }
  } catch (...) {
    locks_.release(source->id);
    throw;
  }
  if (claim.verdict != kGranted) {
    locks_.release(source->id);
  }
  return claim;
}

/// Makes the source an unfinished one, or says why its earlier results are in the way.
std::optional<std::string> Ledger::begin(Source& source, const Request& request, const Claim& claim) {
  const bool is_done_again = !source.path.empty() && claim.unchanged_stills == 0;
  const bool has_lost = is_done_again && has_lost_data(request.candidate.input(),
                                                       {request.stamp, request.right_stamp, request.print},
                                                       {source.stamp, source.right_stamp, source.print},
                                                       /*was_damaged=*/!source.problem.empty());
  try {
    source.outputs = settings_.make_room(request.candidate, source.name, source.outputs, has_lost);
  } catch (const Error& error) {
    return error.what();
  }
  if (!source.stamp.has_data_of(request.stamp) || source.print.content != request.print.content) {
    database_->run("DELETE FROM progress WHERE source = ?", {source.id});  // That of other graphs too.
  }
  for (const std::string& sink : settings_.sinks) {
    database_->run("INSERT OR REPLACE INTO progress VALUES (?, ?, ?, '', '')",
                   {source.id, sink, request.recipe});
  }
  return std::nullopt;
}

void Ledger::save(const Source& source, const Request& request) {
  // A half-copied video has no creation time yet. It must not wipe out the sign that its whole is another
  // input.
  const std::string& landmarks = (request.print.landmarks.empty() ? source.print : request.print).landmarks;
  auto [bytes, modified, changed] = request.stamp;
  // Nor may an unreadable one hide that what comes of it is shorter than the video whose results are there.
  if (request.print.marks.empty()) {
    bytes = std::max(bytes, source.stamp.bytes);
  }
  database_->run("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 {source.id, source.name, name_key(source.name), request.candidate.name(), request.path,
                  as_signed(bytes), as_signed(modified), as_signed(changed), request.print.content,
                  request.print.folder, landmarks, source.outputs});
  if (request.candidate.place->right) {
    RightStamps(*database_).save(source.id, request.right_stamp);
  }
  if (source.stamp != request.stamp) {  // Another graph could no longer see that a damaged file was touched.
    database_->run("DELETE FROM progress WHERE source = ? AND problem != ''", {source.id});
  }
}

/// The same data at the same path, or else the same file at a new path, or else what it is a new version of.
std::optional<Ledger::Source> Ledger::recognise(const Request& request) {
  const auto is_free = [&](const Source& source) { return !reserved_.contains(name_key(source.name)); };
  const std::vector<Source> at_path = select("path = ?", {request.path});
  for (const Source& source : at_path) {
    if (is_free(source) && source.print.content == request.print.content) {
      return source;
    }
  }
  for (const Source& source :
       select("content = ? AND wanted = ?", {request.print.content, request.candidate.name()})) {
    // Many ways of moving a file change its mtime. The samples of stills tell too little to do without it.
    const bool is_same = request.candidate.input().stills.empty() ? source.stamp.bytes == request.stamp.bytes
                                                                  : source.stamp.has_data_of(request.stamp);
    if (is_free(source) && is_same && !is_separate_copy(source.path, source.stamp, request.path)) {
      return source;
    }
  }
  for (const Source& source : at_path) {
    if (is_free(source) && request.print.may_be_change_of(source.print)) {
      return source;
    }
  }
  return std::nullopt;
}

/// Parent folders are put before a name that is taken. A number is added where they would tell nothing.
std::string Ledger::free_name(const Request& request) {
  const auto holders = [&](const std::string& name) { return select("key = ?", {name_key(name)}); };
  const auto is_free = [&](const std::string& name) {
    return !reserved_.contains(name_key(name)) && holders(name).empty();
  };
  const auto has_same_path = [&](const Source& source) {
    return name_key(source.path) == name_key(request.path);
  };

  const Candidate& candidate = request.candidate;
  std::string name = candidate.name();
  for (int parts = candidate.name_parts + 1; !is_free(name); ++parts) {
    const std::optional<std::string> longer = candidate.name_of(parts);
    if (!longer || std::ranges::any_of(holders(name), has_same_path)) {
      break;
    }
    name = *longer;
  }
  std::string numbered = name;
  for (int number = 2; !is_free(numbered); ++number) {
    numbered = numbered_name(name, number);
  }
  return numbered;
}

/// Whether what was made of `source` is what `request` asks for, if the data are the same.
bool Ledger::has_results_for(const Source& source, const Request& request) const {
  const bool counts = settings_.force ? source.finished_by == run_ : !source.finished_by.empty();
  // Whole results with telemetry are not given up for ones without, when their sidecar has gone.
  const bool has_lost_sidecar = source.problem.empty() && source.recipe.starts_with(request.recipe + "+");
  return counts && !request.even_if_finished && (source.recipe == request.recipe || has_lost_sidecar) &&
         settings_.has_results(request.candidate, source.name);
}

bool Ledger::is_finished(const Source& source, const Request& request) const {
  // A gap in a file can be filled in without a trace in its size, its mtime or the samples.
  const bool is_unchanged =
      source.problem.empty() ? source.stamp.has_data_of(request.stamp) : source.stamp == request.stamp;
  return is_unchanged && source.print.content == request.print.content && has_results_for(source, request);
}

/// The output folder may have been cleared since the claim, and its id given to another.
bool Ledger::knows(const Claim& claim) {
  return !database_->run("SELECT id FROM sources WHERE id = ? AND name = ?", {claim.id, claim.name}).empty();
}

void Ledger::finish(const Claim& claim, const std::string& problem, const Coverage& coverage) {
  const std::lock_guard lock(mutex_);
  database_->transact([&] {
    if (!knows(claim)) {
      return;
    }
    Readings readings(*database_);
    const Reading reading{coverage, !problem.empty()};
    for (const std::string& sink : settings_.sinks) {
      database_->run("UPDATE progress SET finished_by = ?, problem = ? WHERE source = ? AND sink = ?",
                     {run_, problem, claim.id, sink});
      readings.save(claim.id, sink, reading);
    }
  });
}

void Ledger::save_reading(const Claim& claim, const std::string& sink, const Reading& reading) {
  const std::lock_guard lock(mutex_);
  database_->transact([&] {
    if (knows(claim)) {
      Readings(*database_).save(claim.id, sink, reading);
    }
  });
}

void Ledger::release(const Claim& claim) {
  const std::lock_guard lock(mutex_);
  locks_.release(claim.id);
}

}  // namespace skysift
