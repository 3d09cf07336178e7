#include "pipeline/sinks/record/record_sink.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <map>

#include "pipeline/graph/extendable.h"
#include "pipeline/sinks/record/append_record.h"
#include "pipeline/sinks/record/camera_recorder.h"
#include "pipeline/sinks/record/reopen_recording.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

/// The files' thread has `out_`, `files_` and their totals, and the cameras' thread has `cameras_`.
class RecordSink final : public Sink, public Extendable {
 public:
  explicit RecordSink(const SinkContext& context)
      : out_(context.out_dir),
        cameras_(out_, std::chrono::duration<double>(context.options.number("segment"))) {}

  void extend(const SourceEnd& earlier) override {
    std::unique_ptr<AtomicFile> file = take_file(earlier.source);
    reopen_recording(*file, earlier);
    files_.emplace(earlier.source, std::move(file));
  }

  void write(const Message& message) override {
    if (message.is_live()) {
      cameras_.write(message);
      return;
    }
    std::unique_ptr<AtomicFile> file = take_file(message.source);
    append_record(*file, message);
    files_.emplace(message.source, std::move(file));
  }

  void end(const SourceEnd& end) override {
    if (end.is_live) {
      cameras_.end(end);
    } else if (end.status == Status::kStopped) {
      files_.erase(end.source);
    } else {
      const std::unique_ptr<AtomicFile> file = take_file(end.source);
      append_record(*file, end);
      file->commit();
      ++recordings_;
      bytes_ += file->size();
      last_path_ = file->path();
    }
  }

  /// The call that threw has dropped its file already, and so neither thread touches what the other has.
  void abandon(const std::string& /*source*/) override {}

  void tick() override { cameras_.close_silent_segments(); }

  [[nodiscard]] bool holds(const std::string& source) const override {
    std::error_code ignored;
    return fs::is_regular_file(place_of(source), ignored);
  }

  [[nodiscard]] fs::path place_of(const std::string& source) const override {
    return out_.root() / (source + ".msgpack");
  }

  void close() override {
    files_.clear();
    segments_ = cameras_.finish();
  }

  [[nodiscard]] std::string summary() const override {
    std::vector<std::string> parts;
    if (recordings_ > 0) {
      parts.push_back(count_of(recordings_, "source"));
    }
    if (segments_.files + segments_.failures > 0) {
      parts.push_back(count_of(segments_.files, "segment"));
    }
    if (parts.empty()) {
      return {};
    }
    const std::string what = recordings_ == 1 && parts.size() == 1
                                 ? last_path_.string()
                                 : fmt::format("{} in {}", fmt::join(parts, " and "), out_.root().string());
    return fmt::format(
        "recorded {} ({:.1f} MB){}", what, static_cast<double>(bytes_ + segments_.bytes) / 1e6,
        segments_.failures > 0 ? fmt::format("; {} more could not be saved", segments_.failures) : "");
  }

 private:
  std::unique_ptr<AtomicFile> take_file(const std::string& source) {
    if (auto open = files_.extract(source)) {
      return std::move(open.mapped());
    }
    const fs::path path = out_.path_of(source + ".msgpack");
    out_.prepare(path.parent_path());
    return std::make_unique<AtomicFile>(path);
  }

  OutputFolder out_;
  std::map<std::string, std::unique_ptr<AtomicFile>> files_;  ///< Of the sources that have not ended.
  std::int64_t recordings_ = 0;
  std::int64_t bytes_ = 0;
  fs::path last_path_;
  CameraRecorder cameras_;
  Committer::Totals segments_;
};

}  // namespace

SinkType record_sink_type() {
  return {
      .name = "record",
      .summary = "Writes a file's messages to OUT/SOURCE.msgpack, and a camera's in segments under OUT/NAME/",
      .options = {{"segment", NumberRange{0.1, 86400}, "10",
                   "Seconds in each segment of a camera's recording"}},
      .one_per_graph = true,
      .stores = true,
      .open = [](const SinkContext& context) { return std::make_unique<RecordSink>(context); },
  };
}

}  // namespace skysift
