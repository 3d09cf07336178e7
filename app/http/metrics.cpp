#include "app/http/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <vector>

#include "pipeline/text/describe.h"

namespace skysift::http {
namespace {

using Cameras = std::map<std::string, std::shared_ptr<SourceStats>>;
using prometheus::MetricType;

/// The families of one scrape. As is the custom, those whose names end in _total are counters.
class Exposition {
 public:
  void add(const std::string& name, const std::string& help, double value) {
    start_family(name, help).metric.push_back(sample(value));
  }

  void add(const std::string& name, const std::string& help, const std::string& label,
           const std::map<std::string, double>& values) {
    prometheus::MetricFamily& family = start_family(name, help);
    for (const auto& [key, value] : values) {
      family.metric.emplace_back(sample(value)).label = {{label, escape_invalid_utf8(key)}};
    }
  }

  void add(const std::string& name, const std::string& help, const prometheus::Histogram& histogram) {
    families_.push_back({name, help, MetricType::Histogram, {histogram.Collect()}});
  }

  [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::MetricFamily& start_family(const std::string& name, const std::string& help) {
    families_.push_back({name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge, {}});
    return families_.back();
  }

  static prometheus::ClientMetric sample(double value) {
    prometheus::ClientMetric metric;
    metric.counter.value = value;
    metric.gauge.value = value;
    return metric;
  }

  std::vector<prometheus::MetricFamily> families_;
};

Cameras current_cameras(const Monitor& monitor) {
  Cameras cameras;
  for (const std::shared_ptr<SourceStats>& source : monitor.recent_sources()) {
    if (source->is_live && !source->has_ended()) {
      cameras[source->name] = source;
    }
  }
  return cameras;
}

bool is_up(const SourceStats& camera) {
  return camera.state == SourceStats::State::kRunning;
}

void add_totals(Exposition& out, const Monitor& monitor, const Cameras& cameras) {
  out.add("skysift_frames_total", "Frames that went through the stages", monitor.frames);
  out.add("skysift_dropped_frames_total", "Live frames dropped before the stages", monitor.dropped_frames);
  out.add("skysift_dropped_messages_total", "Live messages dropped before a sink", monitor.dropped_messages);
  out.add("skysift_unmatched_frames_total", "Frames of pairs that had no partner", monitor.unmatched_frames);
  out.add("skysift_reconnects_total", "Times that a camera was called again", monitor.reconnects);
  out.add("skysift_sources_total", "Videos and folders of stills that are done with", "outcome",
          {{"complete", monitor.complete}, {"failed", monitor.failed}, {"skipped", monitor.skipped}});
  out.add("skysift_queue_depth", "What waits for a reader, the stages or a sink", "queue",
          {{"files", monitor.queued_files},
           {"frames", monitor.queued_frames},
           {"messages", monitor.queued_messages}});
  const auto up = std::ranges::count_if(cameras, [](const auto& entry) { return is_up(*entry.second); });
  out.add("skysift_cameras", "Cameras by state", "state",
          {{"running", up}, {"connecting", std::ssize(cameras) - up}});
}

void add_cameras(Exposition& out, const Cameras& cameras) {
  const auto add = [&](const std::string& name, const std::string& help, auto read) {
    std::map<std::string, double> values;
    for (const auto& [camera, stats] : cameras) {
      values[camera] = static_cast<double>(std::invoke(read, *stats));
    }
    out.add("skysift_camera_" + name, help, "source", values);
  };
  add("up", "Whether the camera sends video", is_up);
  add("frames_total", "The camera's frames that went through the stages", &SourceStats::frames);
  add("dropped_frames_total", "The camera's frames dropped before the stages", &SourceStats::dropped_frames);
  add("dropped_messages_total", "The camera's messages dropped before a sink",
      &SourceStats::dropped_messages);
  add("unmatched_frames_total", "The pair's frames that had no partner", &SourceStats::unmatched_frames);
  add("reconnects_total", "Times that the camera was called again", &SourceStats::reconnects);
}

double count_entries(const char* folder) {
  std::error_code error;
  return static_cast<double>(std::distance(std::filesystem::directory_iterator(folder, error), {}));
}

void add_process(Exposition& out) {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  out.add("process_resident_memory_bytes", "Resident memory", resident_pages * getpagesize());
  out.add("process_cpu_seconds_total", "User and system time",
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  out.add("process_threads", "Threads", count_entries("/proc/self/task"));
  out.add("process_open_fds", "Open file descriptors", count_entries("/proc/self/fd"));
  out.add("process_max_fds", "The limit on file descriptors", sysconf(_SC_OPEN_MAX));
}

}  // namespace

Metrics::Metrics(const Graph& graph, const Device& device, Monitor& monitor)
    : device_(device),
      monitor_(monitor),
      latency_(std::vector{0.001, 0.002, 0.005, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0}) {
  std::vector<prometheus::Counter*> by_index;  // The two conversions called `frame` share one.
  for (const Graph::Stage& stage : graph.stages) {
    by_index.push_back(&stage_seconds_[stage.name]);
  }
  monitor.on_stage_time = [by_index](std::size_t stage, double time) { by_index[stage]->Increment(time); };
  monitor.on_latency = [this](double seconds) { latency_.Observe(std::max(seconds, 0.0)); };
}

std::string Metrics::scrape(bool with_cameras) const {
  Exposition out;
  const Cameras cameras = current_cameras(monitor_);
  add_totals(out, monitor_, cameras);
  if (with_cameras) {
    add_cameras(out, cameras);
  }
  out.add("skysift_latency_seconds", "From a live frame's last packet until a sink has a message", latency_);

  std::map<std::string, double> stages;
  for (const auto& [name, seconds] : stage_seconds_) {
    stages[name] = seconds.Value();
  }
  out.add("skysift_stage_seconds_total", "Each stage's time on the device", "stage", stages);

  if (const std::optional<std::size_t> bytes = device_.memory_in_use()) {
    out.add("skysift_gpu_memory_used_bytes", "Memory in use on the GPU, by any process", *bytes);
  }
  add_process(out);
  out.add("process_start_time_seconds", "When the run began, since 1970",
          std::chrono::duration<double>(start_.time_since_epoch()).count());
  return out.text();
}

}  // namespace skysift::http
