#include "app/run_command.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "app/backend.h"
#include "app/progress_display.h"
#include "config/load_graph.h"
#include "pipeline/run/job.h"
#include "pipeline/sinks/catalog.h"
#include "stages/catalog.h"

namespace skysift {
namespace {

/// Adds a sink that publishes what the graph records.
void add_publisher(GraphSpec& spec, const std::string& endpoint) {
  const auto record =
      std::ranges::find_if(spec.sinks, [](const NodeSpec& sink) { return sink.type.value == "record"; });
  if (record == spec.sinks.end()) {
    throw UsageError(
        fmt::format("--publish sends what the graph records, and {} has no record sink", spec.origin));
  }
  const auto text = [](const std::string& value) { return Text{value, "--publish"}; };
  spec.sinks.push_back(
      {text("publish-option"), text("zeromq"), record->inputs, {{text("bind"), text(endpoint)}}});
}

std::vector<std::string> input_paths(const RunArguments& arguments, const Graph& graph) {
  std::vector<std::string> paths = arguments.inputs;
  if (paths.empty()) {
    std::ranges::transform(graph.sources, std::back_inserter(paths), &Graph::Source::path);
  }
  if (paths.empty()) {
    throw UsageError(
        fmt::format("nothing to read: give a video, a still or a directory after \"{}\"", arguments.graph));
  }
  return paths;
}

void log_summary(const Progress& progress, double seconds, const std::vector<std::string>& destinations) {
  const int unfinished = progress.sources - progress.complete - progress.failed;
  std::string sources = fmt::format("{} of {} source{} complete", progress.complete.load(),
                                    progress.sources.load(), progress.sources == 1 ? "" : "s");
  if (progress.failed > 0) {
    sources += fmt::format(", {} with errors", progress.failed.load());
  }
  if (unfinished > 0) {
    sources += fmt::format(", {} stopped or not begun", unfinished);
  }
  spdlog::info("{}: {} frame{} in {} ({})", sources, progress.frames.load(), progress.frames == 1 ? "" : "s",
               format_duration(seconds), format_rate(static_cast<double>(progress.frames) / seconds));
  for (const std::string& destination : destinations) {
    spdlog::info("{}", destination);
  }
}

}  // namespace

int run_graph(const RunArguments& arguments, const std::stop_token& stop) {
  // A GPU takes a while to start, so the graph is checked first, and its kernels are filled in afterwards.
  Kernels kernels;
  const StageCatalog catalog = make_stage_catalog(kernels);
  GraphSpec spec = load_graph(arguments.graph, arguments.overrides);
  if (arguments.publish) {
    add_publisher(spec, *arguments.publish);
  }
  const Graph graph = resolve_graph(spec, catalog, sink_catalog());
  for (const std::string& stage : graph.unused) {
    spdlog::warn("stage \"{}\" is left out, since no sink needs it", stage);
  }
  const std::vector<Input> inputs = find_inputs(input_paths(arguments, graph), arguments.out_dir);

  const Backend backend = open_backend(arguments.backend);
  kernels = backend.kernels;
  const int sessions =
      backend.hardware ? arguments.decoder_sessions.value_or(backend.hardware->useful_sessions()) : 0;
  const Job job{.graph = graph,
                .device = *backend.device,
                .hardware = sessions > 0 ? backend.hardware.get() : nullptr,
                .hardware_sessions = sessions,
                .inputs = inputs,
                .out_dir = arguments.out_dir,
                .stop = stop};

  Progress progress;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::string> destinations;
  {
    const ProgressDisplay display(progress);
    destinations = run_job(job, progress);
  }
  log_summary(progress, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
              destinations);
  return progress.complete == progress.sources && !stop.stop_requested() ? 0 : 1;
}

}  // namespace skysift
