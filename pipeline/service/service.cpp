#include "pipeline/service/service.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "pipeline/text/describe.h"
#include "pipeline/threads/either_stop.h"
#include "pipeline/threads/pause.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

bool take_same_part(const SourceSpec* one, const SourceSpec* other) {
  const auto values = [](const Selection& part) {
    return std::tie(part.start, part.end, part.every, part.rate, part.coordinates);
  };
  const auto partner = [](const SourceSpec* source) {
    const RightSpec right = source->right.value_or(RightSpec());
    return std::pair(right.path, right.pairing);
  };
  return values(one->selection) == values(other->selection) && partner(one) == partner(other);
}

/// Whether the paths are the same, or one lies in the other.
bool overlap(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  const auto real = [&](const fs::path& path) {
    return (fs::weakly_canonical(fs::absolute(path, ignored), ignored) / "").string();
  };
  const std::string first = real(one);
  const std::string second = real(other);
  return first.starts_with(second) || second.starts_with(first);
}

/// A file has one name in the output folder, so a second part of it would replace the first.
void refuse_different_parts(std::vector<const SourceSpec*> sources) {
  std::erase_if(sources, [](const SourceSpec* source) { return source->camera.has_value(); });
  if (std::ranges::all_of(
          sources, [&](const SourceSpec* source) { return take_same_part(source, sources.front()); })) {
    return;
  }
  for (auto one = sources.begin(); one != sources.end(); ++one) {
    for (auto other = std::next(one); other != sources.end(); ++other) {
      if (!take_same_part(*one, *other) && overlap((*one)->path, (*other)->path)) {
        throw UsageError(
            fmt::format("sources \"{}\" and \"{}\" reach the same files, but differ in start, end, every, "
                        "rate, coordinates or pairing; "
                        "take each part in a run with its own output folder",
                        (*one)->name, (*other)->name));
      }
    }
  }
}

/// Resolving the graph has checked only the sources that it had then.
void refuse_what_sinks_cannot_take(Graph graph, std::span<const SourceSpec> sources) {
  graph.sources.assign(sources.begin(), sources.end());
  for (const Graph::Sink& sink : graph.sinks) {
    try {
      if (sink.type->check_inputs) {
        sink.type->check_inputs(graph, sink.stages);
      }
    } catch (const Error& error) {
      throw UsageError(fmt::format("sink \"{}\": {}", sink.name, error.what()));
    }
  }
}

/// Every shard looks into every folder, but a camera is in one alone.
std::vector<SourceSpec> without_cameras_of_others(std::span<const SourceSpec> given, const Shard& shard) {
  std::vector<SourceSpec> sources;
  std::ranges::copy_if(given, std::back_inserter(sources),
                       [&](const SourceSpec& source) { return !source.camera || shard.has(source.name); });
  const auto is_camera = [](const SourceSpec& source) { return source.camera.has_value(); };
  if (const auto cameras = std::ranges::count_if(given, is_camera); cameras > 0 && !shard.is_all()) {
    spdlog::info("{} has {} of {}", shard.label(), std::ranges::count_if(sources, is_camera),
                 count_of(cameras, "camera"));
  }
  return sources;
}

/// A camera takes several descriptors, and a shell's usual limit of 1024 is only there for `select`.
void allow_many_open_files() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace

Service::Service(const RunnerSettings& settings, bool force, Monitor& monitor)
    : graph_(settings.graph), stop_(settings.stop), runner_(settings, monitor), keeper_(settings.out_dir) {
  allow_many_open_files();
  intake_.emplace(IntakeSettings{settings.graph, settings.out_dir, force, stop_.get_token()}, runner_,
                  monitor);
  if (settings.keep_hours) {
    expiry_.emplace(settings.out_dir, SegmentExpiry::Hours(*settings.keep_hours));
    spdlog::info("Cameras' segments are deleted after {:g} h", *settings.keep_hours);
  }
}

Service::~Service() {
  stop_.request_stop();
  end_sources();
  intake_->finish();
}

void Service::add(std::span<const SourceSpec> given, const Shard& shard) {
  const std::vector<SourceSpec> sources = without_cameras_of_others(given, shard);
  const std::lock_guard change(change_mutex_);
  if (ending_) {
    throw Error("the run is ending");
  }
  std::set<std::string> names;
  for (const SourceSpec& source : sources) {
    if (entries_.contains(source.name) || !names.insert(source.name).second) {
      throw UsageError(fmt::format("there is a source \"{}\" already", source.name));
    }
  }
  const auto is_endless = [](const auto& entry) { return entry.second.spec.is_endless(); };
  if (std::ranges::count_if(entries_, is_endless) + std::ranges::count_if(sources, &SourceSpec::is_endless) >
      kMaxEndlessSources) {
    throw UsageError(
        fmt::format("there can be at most {} cameras and watched directories", kMaxEndlessSources));
  }

  std::vector<const SourceSpec*> all;
  for (const auto& [name, entry] : entries_) {
    all.push_back(&entry.spec);
  }
  for (const SourceSpec& source : sources) {
    all.push_back(&source);
  }
  refuse_different_parts(std::move(all));
  refuse_what_sinks_cannot_take(graph_, sources);

  intake_->prepare(given);  // The cameras of other shards keep their names from our files too.

  // Files that are given together are named together, and so are also cancelled together.
  std::vector<SourceSpec> files;
  const std::stop_source cancel_files;
  for (const SourceSpec& source : sources) {
    Entry entry{source, source.is_endless() ? std::stop_source() : cancel_files, {}};
    if (source.is_endless()) {
      entry.thread = std::jthread(
          [this, source, shard, cancel = entry.cancel.get_token()] { follow(source, shard, cancel); });
    } else {
      files.push_back(source);
    }
    const std::lock_guard lock(entries_mutex_);
    entries_.emplace(source.name, std::move(entry));
  }
  if (!files.empty()) {
    intake_->take_once(files, shard, cancel_files.get_token());
  }
}

void Service::follow(const SourceSpec& source, const Shard& shard, const std::stop_token& cancel) {
  const EitherStop stop(stop_.get_token(), cancel);
  try {
    if (source.camera) {
      if (expiry_) {
        expiry_->add(source.name);
      }
      keeper_.add(source.name);
      runner_.run_camera(source, stop.token());
      keeper_.remove(source.name);
      if (expiry_) {
        expiry_->remove(source.name);
      }
    } else {
      intake_->watch(source, shard, stop.token());
    }
  } catch (const std::exception& error) {
    spdlog::error("{}: {}", source.location(), error.what());
    failed_ = true;
    stop_.request_stop();  // A service that has silently lost a source would be worse than none.
  }
}

bool Service::remove(const std::string& name) {
  const std::lock_guard change(change_mutex_);
  std::unique_lock lock(entries_mutex_);
  auto removed = entries_.extract(name);
  lock.unlock();
  if (removed) {
    removed.mapped().cancel.request_stop();
  }
  return !removed.empty();
}

std::vector<SourceSpec> Service::sources() const {
  const std::lock_guard lock(entries_mutex_);
  std::vector<SourceSpec> specs;
  for (const auto& [name, entry] : entries_) {
    specs.push_back(entry.spec);
  }
  return specs;
}

std::vector<std::string> Service::run(bool endless) {
  running_ = true;
  while (endless && pause_for(std::chrono::hours(1), stop_.get_token())) {
  }
  end_sources();
  intake_->finish();
  std::vector<std::string> destinations = runner_.finish();
  if (failed_) {
    throw Error("the run ended because a source failed");
  }
  return destinations;
}

std::int64_t Service::damaged_inputs() const {
  return intake_->damaged_inputs();
}

void Service::end_sources() {
  const std::lock_guard change(change_mutex_);
  ending_ = true;
  for (auto& [name, entry] : entries_) {
    if (entry.spec.is_endless()) {
      entry.cancel.request_stop();
      entry.thread = {};
    }
  }
}

}  // namespace skysift
