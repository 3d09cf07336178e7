#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/core/message.h"
#include "pipeline/graph/options.h"
#include "pipeline/graph/stage.h"

namespace skysift {

struct Graph;
struct Plan;

/// Takes results out of the pipeline.
///
/// Calls come from two threads at once: one for all files, which a sink may block, and one for all cameras,
/// which it must never make wait for a subscriber or for a call about a file. A source's messages come in
/// order. If `write` or `end` throws Error, `abandon` follows; that is the last call for a file, and a camera
/// is tried again some seconds later.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void write(const Message& message) = 0;
  /// A source that gave no frame at all does not get this call.
  virtual void end(const SourceEnd& end) = 0;
  /// Comes for a file that may lack frames which it had in an earlier run: one that has none to give, one
  /// that has lost data and is about to be done again, or one that is about to end without them. Any thread
  /// may call it. Throws Error.
  virtual void note_loss(const std::string& /*source*/) {}
  /// Drops whatever is held for the source. Does not throw.
  virtual void abandon(const std::string& source) = 0;
  /// Comes about twice a second, on the cameras' thread, with or without messages. Does not throw.
  virtual void tick() {}
  /// For a sink that stores: whether results of this file are there. Any thread may call it.
  [[nodiscard]] virtual bool holds(const std::string& /*source*/) const { return false; }
  /// The file or folder of this file's results, if they have one to themselves. Any thread may call it.
  [[nodiscard]] virtual std::filesystem::path place_of(const std::string& /*source*/) const { return {}; }
  /// Returns once everything has been delivered, or soon after a stop was asked for.
  virtual void close() = 0;

  /// Where the results went, for the closing summary; empty if there are none. Called after `close`.
  [[nodiscard]] virtual std::string summary() const = 0;
};

struct SinkContext {
  const Options& options;
  std::filesystem::path out_dir;
  std::stop_token stop;   ///< Once this is set, no call may wait for others for more than a second or two.
  std::string name = {};  ///< The sink's, in the graph.
  const Graph* graph = nullptr;
  Device* device = nullptr;              ///< For a sink that runs stages of the graph's catalog itself.
  std::optional<double> keep_free = {};  ///< For a sink that stores more than its messages; see DiskReserve.
};

/// A stage that a sink needs between an input and itself. Its messages have the input's name.
struct StageInFront {
  std::string type;
  std::map<std::string, std::string> settings = {};
};

/// The one description of a type of sink. One that is given the option `url` sends to that RTSP server.
struct SinkType {
  std::string name;
  std::string summary;
  std::vector<OptionSpec> options;
  bool one_per_graph = false;    ///< A second one would write to the same files.
  bool stores = false;           ///< It keeps results under the output folder, rather than sending them on.
  std::vector<Kind> takes = {};  ///< The kinds of its inputs. If empty, any.
  /// Throws UsageError if an option's value is wrong, and Error if the destination cannot be used.
  std::function<std::unique_ptr<Sink>(const SinkContext&)> open;
  /// The stages, in order, that turn an input of this kind into what the sink wants. If the input is `frame`
  /// and the first of them can do without one, it gets none and reads the decoded picture itself.
  std::function<std::vector<StageInFront>(const Options&, Kind)> stages_in_front = {};
  /// Throws Error, with the cause alone, if options contradict each other.
  std::function<void(const Options&)> check = {};
  /// If set, no more files than this are read at once, and their calls come from as many threads.
  std::function<int(const Options&)> files_at_once = {};
  bool has_one_input = false;
  /// Its messages' storage goes to a program that may keep it after resetting the GPU, which ends pinned
  /// memory.
  bool hands_out_storage = false;
  /// Throws Error, with the cause alone, if the graph's sources or these stages of it do not suit.
  std::function<void(const Graph&, std::span<const std::size_t> inputs)> check_inputs = {};
  /// The same for what is known only with the size of the frames.
  std::function<void(const Graph&, std::span<const std::size_t> inputs, const Plan&)> check_plan = {};
};

}  // namespace skysift
