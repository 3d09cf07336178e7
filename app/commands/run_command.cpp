#include "app/commands/run_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "app/backend.h"
#include "app/http/interface.h"
#include "app/log/progress_display.h"
#include "config/load_graph.h"
#include "pipeline/service/service.h"
#include "pipeline/sinks/catalog.h"
#include "stages/catalog.h"
#include "stages/frame/picture_joiner.h"

namespace skysift {
namespace {

auto find_record_sink(GraphSpec& spec) {
  return std::ranges::find_if(spec.sinks, [](const NodeSpec& sink) { return sink.type.value == "record"; });
}

/// Adds a stage to what the graph records, and the sink for it if there is none.
void add_recorded(GraphSpec& spec, const std::string& stage) {
  const auto text = [](const std::string& value) { return Text{value, "--record"}; };
  const auto record = find_record_sink(spec);
  if (record == spec.sinks.end()) {
    spec.sinks.push_back({text("record-option"), text("record"), {text(stage)}, {}});
  } else if (std::ranges::count(record->inputs, stage, &Text::value) == 0) {
    record->inputs.push_back(text(stage));
  }
}

/// Adds a sink that publishes what the graph records.
void add_publisher(GraphSpec& spec, const std::string& endpoint) {
  const auto record = find_record_sink(spec);
  if (record == spec.sinks.end()) {
    throw UsageError(
        fmt::format("--publish sends what the graph records, and {} has no record sink; add --record STAGE, "
                    "or a sink of type zeromq",
                    spec.origin));
  }
  const auto text = [](const std::string& value) { return Text{value, "--publish"}; };
  spec.sinks.push_back(
      {text("publish-option"), text("zeromq"), record->inputs, {{text("bind"), text(endpoint)}}});
}

void log_summary(const Monitor& totals, double seconds, const std::vector<std::string>& destinations) {
  const std::int64_t sources = totals.sources + totals.skipped;
  std::vector<std::string> parts;
  if (sources > 0) {
    parts.push_back(fmt::format("{} of {} source{} complete", totals.complete + totals.skipped, sources,
                                sources == 1 ? "" : "s"));
  }
  const auto mention = [&](std::int64_t count, std::string_view what) {
    if (count > 0) {
      parts.push_back(fmt::format("{} {}", count, what));
    }
  };
  mention(totals.skipped, "of them by an earlier run");
  mention(totals.failed, "with errors");
  mention(totals.sources - totals.complete - totals.failed, "stopped or not begun");
  mention(totals.dropped_frames, "frames of cameras dropped");
  mention(totals.dropped_messages, "messages of cameras dropped");
  mention(totals.unmatched_frames, "frames of pairs unmatched");
  spdlog::info("{}{}{} frame{} in {} ({})", fmt::join(parts, ", "), parts.empty() ? "" : ": ",
               totals.frames.load(), totals.frames == 1 ? "" : "s", format_duration(seconds),
               format_rate(static_cast<double>(totals.frames) / seconds));
  for (const std::string& destination : destinations) {
    spdlog::info("{}", destination);
  }
}

}  // namespace

int run_graph(const RunArguments& arguments, const std::stop_source& stop) {
  const Shard shard = Shard::parse(arguments.shard, "--shard");
  // A GPU takes a while to start, so the graph is checked first, and its kernels are filled in afterwards.
  Kernels kernels;
  const StageCatalog catalog = make_stage_catalog(kernels);
  GraphSpec spec = load_graph(arguments.graph, arguments.overrides);
  for (const std::string& stage : arguments.record) {
    add_recorded(spec, stage);
  }
  if (arguments.publish) {
    add_publisher(spec, *arguments.publish);
  }
  apply_calibration(arguments.calibration, catalog, spec);
  apply_inputs(arguments.inputs, spec);
  const Graph graph = resolve_graph(spec, catalog, sink_catalog());
  for (const std::string& stage : graph.unused) {
    spdlog::warn("stage \"{}\" is left out, since no sink needs it", stage);
  }
  if (graph.sources.empty() && !arguments.http.address) {
    throw UsageError(fmt::format("nothing to read: give a video, a still, a directory or a URL after \"{}\"",
                                 arguments.graph));
  }
  const bool endless = graph.sources.empty() || std::ranges::any_of(graph.sources, &SourceSpec::is_endless);
  std::optional<http::Interface> http;
  if (arguments.http.address) {
    http.emplace(arguments.http);
  }

  const Backend backend = open_backend(arguments.backend, arguments.device);
  kernels = backend.kernels;
  const int sessions =
      backend.hardware ? arguments.decoder_sessions.value_or(backend.hardware->useful_sessions()) : 0;
  const RunnerSettings settings{.graph = graph,
                                .device = *backend.device,
                                .hardware = sessions > 0 ? backend.hardware.get() : nullptr,
                                .hardware_sessions = sessions,
                                .out_dir = arguments.out_dir,
                                .stop = stop,
                                .join_pictures = picture_joiner(kernels),
                                .keep_free = arguments.keep_free,
                                .keep_hours = arguments.keep_hours};

  Monitor monitor;
  if (http) {
    http->observe(graph, *backend.device, monitor);
  }
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::string> destinations;
  bool interrupted = false;
  std::int64_t damaged = 0;
  {
    Service service(settings, arguments.force, monitor);
    const std::unique_ptr<http::Server> server = http ? http->serve(service, monitor, endless) : nullptr;
    const ProgressDisplay display(monitor, endless);
    service.add(with_login_from_environment(graph.sources, arguments.inputs), shard);
    destinations = service.run(endless);
    interrupted = stop.stop_requested();
    damaged = service.damaged_inputs();
  }
  log_summary(monitor, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
              destinations);
  int status = 0;
  // A service ends only by being stopped. A one-off run that is stopped has left work undone.
  if (!endless && (interrupted || monitor.complete + damaged != monitor.sources)) {
    status = 1;
  } else if (!endless && damaged > 0) {
    status = arguments.damaged_status;
  }
  if (backend.hardware) {
    // All results are safe by now. Destroying the decoders one by one would take up to half a second.
    http.reset();
    std::fflush(nullptr);
    std::quick_exit(status);
  }
  return status;
}

}  // namespace skysift
