#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/graph/spec.h"

namespace skysift {

/// Writes "graph.yaml" in a new folder, which is the working folder for as long as this lives.
class GraphFile {
 public:
  explicit GraphFile(const std::string& yaml);
  GraphFile(const GraphFile&) = delete;
  GraphFile& operator=(const GraphFile&) = delete;
  ~GraphFile();

  [[nodiscard]] GraphSpec load(const std::vector<std::string>& overrides = {}) const;
  /// Why `load` fails.
  [[nodiscard]] std::string error(const std::vector<std::string>& overrides = {}) const;

 private:
  std::string name_ = "graph.yaml";
  std::filesystem::path old_folder_ = std::filesystem::current_path();
  std::filesystem::path folder_;
};

/// Each node as "name=type(input,input) key=value", sources first and sinks last.
std::vector<std::string> outline(const GraphSpec& spec);

}  // namespace skysift
