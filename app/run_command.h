#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace skysift {

struct RunArguments {
  std::string graph;
  std::vector<std::string> overrides;
  std::vector<std::string> inputs;
  std::string out_dir = "skysift-out";
  std::optional<std::string> publish;
  std::string backend = "auto";
  std::optional<int> decoder_sessions;  ///< In hardware. 0 decodes in software.
};

/// `skysift run`. Returns the exit status.
int run_graph(const RunArguments& arguments, const std::stop_token& stop);

}  // namespace skysift
