#include "pipeline/intake/intake.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "pipeline/intake/finding/find_inputs.h"
#include "pipeline/intake/resume/recipe.h"
#include "pipeline/intake/watching/pair_watcher.h"
#include "pipeline/intake/watching/watcher.h"
#include "pipeline/storage/output_marker.h"
#include "pipeline/text/describe.h"

namespace skysift {

namespace fs = std::filesystem;

Intake::Intake(IntakeSettings settings, Runner& runner, Monitor& monitor)
    : settings_(std::move(settings)),
      earlier_results_(settings_.graph, settings_.out_dir, runner),
      ledger_({.force = settings_.force,
               .sinks = sink_keys(settings_.graph),
               .has_results = std::bind_front(&EarlierResults::are_there, &earlier_results_),
               .make_room = std::bind_front(&EarlierResults::make_room, &earlier_results_),
               .stop = settings_.stop}),
      scheduler_(settings_, ledger_, earlier_results_, runner, monitor) {}

void Intake::prepare(std::span<const SourceSpec> sources) {
  const std::lock_guard lock(mutex_);
  for (const SourceSpec& source : sources) {
    if (source.camera) {
      ledger_.reserve(source.name);
    } else if (!ledger_is_open_) {
      open_ledger();
      ledger_is_open_ = true;
    }
  }
}

void Intake::open_ledger() {
  const Graph& graph = settings_.graph;
  const fs::path folder = settings_.out_dir / kStateFolderName;
  if (stores(graph)) {
    ledger_.open(folder / "stored.db");
    return;
  }

  const bool is_service =
      graph.sources.empty() || std::ranges::any_of(graph.sources, &SourceSpec::is_endless);
  // Services that publish different things, or at different addresses, have nothing to share.
  const fs::path path = is_service ? folder / fmt::format("published-{}.db", recipe_of(graph)) : "";
  try {
    ledger_.open(path);
  } catch (const Error& error) {
    if (std::error_code ignored;
        fs::exists(path, ignored)) {  // What it says has been sent must not be again.
      throw;
    }
    spdlog::warn("a restart will send every file again: {}", error.what());
    ledger_.open("");
  }
}

void Intake::take_once(std::span<const SourceSpec> sources, const Shard& shard,
                       const std::stop_token& cancel) {
  const auto ticket = std::make_shared<Ticket>();
  ticket->cancel = cancel;
  // All are found and named before any is left out, so that the names are those of a run without shards.
  std::deque<Candidate> found = find_inputs(sources, settings_.out_dir);
  if (!shard.is_all()) {
    const auto all = std::ssize(found);
    std::erase_if(found, [&](const Candidate& candidate) { return !shard.has(candidate); });
    spdlog::info("{} has {} of {}", shard.label(), found.size(), count_of(all, "input"));
  }
  for (; !found.empty(); found.pop_front()) {
    scheduler_.offer(std::move(found.front()), ticket);
  }
}

void Intake::watch(const SourceSpec& source, const Shard& shard, const std::stop_token& cancel) {
  spdlog::info("Watching {}{}", source.location(), shard.is_all() ? "" : " as " + shard.label());
  (source.right ? watch_pair : watch_path)(source, shard, settings_.out_dir, scheduler_, cancel);
}

}  // namespace skysift
