#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "app/commands/input_arguments.h"
#include "app/http/arguments.h"

namespace skysift {

struct RunArguments {
  std::string graph;
  std::vector<std::string> overrides;
  std::vector<std::string> calibration;
  InputArguments inputs;
  std::string shard = "0/1";
  bool force = false;
  int damaged_status = 1;  ///< The exit status if damaged or refused inputs are all that went wrong.
  std::string out_dir = "skysift-out";
  std::optional<double> keep_free;  ///< Gigabytes.
  std::optional<double> keep_hours;
  std::vector<std::string> record;  ///< Stages, beyond those that the graph records.
  std::optional<std::string> publish;
  std::string backend = "auto";
  std::optional<int> device;
  std::optional<int> decoder_sessions;  ///< In hardware. 0 decodes in software.
  http::Arguments http;
};

/// `skysift run`. Returns the exit status.
int run_graph(const RunArguments& arguments, const std::stop_source& stop);

}  // namespace skysift
