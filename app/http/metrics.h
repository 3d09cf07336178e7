#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>

#include <chrono>
#include <map>
#include <string>

#include "pipeline/core/device.h"
#include "pipeline/graph/graph.h"
#include "pipeline/run/monitor.h"

namespace skysift::http {

/// A run's figures for Prometheus. Series are made anew for each scrape, so none outlives its camera.
class Metrics {
 public:
  /// Sets the monitor's hooks, so it must be made before the run starts, and outlive it.
  Metrics(const Graph& graph, const Device& device, Monitor& monitor);

  /// In the text format. Thread-safe.
  [[nodiscard]] std::string scrape(bool with_cameras) const;

 private:
  const Device& device_;
  const Monitor& monitor_;
  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  prometheus::Histogram latency_;
  std::map<std::string, prometheus::Counter> stage_seconds_;
};

}  // namespace skysift::http
