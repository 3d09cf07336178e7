#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>

#include "pipeline/graph/sink.h"

namespace skysift {

/// What a sink was given, as lines for each source: "gray #0 frame 0: 8x4 of 17", with the image's first
/// byte, and then "complete, 1 frames" or "abandoned".
struct Kept {
  std::map<std::string, std::vector<std::string>> lines;
  bool closed = false;
  std::function<void(const Message&)> before_write = [](const Message&) {};
};

class KeepingSink final : public Sink {
 public:
  explicit KeepingSink(Kept& kept) : kept_(kept) {}

  static SinkType type(std::string name, Kept& kept) {
    SinkType type;
    type.name = std::move(name);
    type.open = [&kept](const SinkContext&) { return std::make_unique<KeepingSink>(kept); };
    return type;
  }

  void write(const Message& message) override {
    kept_.before_write(message);
    const Array& image = message.arrays.at(0);
    kept_.lines[message.source].push_back(
        fmt::format("{} #{} frame {}: {}x{} of {}", message.stage, message.sequence, message.frame.index,
                    image.spec.shape[1], image.spec.shape[0], static_cast<int>(image.bytes[0])));
  }

  void end(const SourceEnd& end) override {
    kept_.lines[end.source].push_back(fmt::format("{}, {} frames", to_string(end.status), end.frames));
  }

  void abandon(const std::string& source) override { kept_.lines[source].emplace_back("abandoned"); }
  void close() override { kept_.closed = true; }
  [[nodiscard]] std::string summary() const override { return fmt::format("kept {}", kept_.lines.size()); }

 private:
  Kept& kept_;
};

}  // namespace skysift
