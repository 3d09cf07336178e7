#include "pipeline/sinks/video/file_sink.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <set>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/graph/graph.h"
#include "pipeline/sinks/video/camera_lanes.h"
#include "pipeline/sinks/video/mp4_writer.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/output_marker.h"
#include "pipeline/storage/segment_file.h"
#include "pipeline/text/describe.h"

namespace skysift::video {
namespace {

namespace fs = std::filesystem;
using Clock = FrameLane::Clock;

/// A segment is closed by the frame after it or, if the camera has fallen silent, so long after it was due.
/// One whose encoder holds frames back is not left to wait until it is due.
constexpr std::chrono::seconds kSilence{1};

/// What an encoder holds back is lost in a crash, so it may do that only where frames come fast.
Delay delay_for_segment(const Message& first, FrameLane& lane) {
  constexpr double kLongestPeriod = 1 / 14.0;
  constexpr std::chrono::milliseconds kLongestWait{250};
  const std::optional<double> second = lane.next_time(Clock::now() + kLongestWait);
  return second && *second - first.frame.time < kLongestPeriod ? Delay::kShort : Delay::kNone;
}

/// The sources that are named themselves, and could be taken for the sink's own earlier results.
std::set<fs::path> named_inputs(const Graph& graph, const std::string& suffix) {
  std::set<fs::path> paths;
  for (const SourceSpec& source : graph.sources) {
    std::error_code ignored;
    if (fs::path real = fs::canonical(source.path, ignored); real.native().ends_with(suffix)) {
      paths.insert(std::move(real));
    }
  }
  return paths;
}

class FileSink final : public Sink {
 public:
  FileSink(const SinkContext& context, Settings settings)
      : settings_(std::move(settings)),
        name_(context.name),
        suffix_(fmt::format(".{}.mp4", context.name)),
        segment_seconds_(context.options.number("segment")),
        inputs_(named_inputs(*context.graph, suffix_)),
        out_(context.out_dir),
        // A camera's encoder is waited for like a disk. The engine then drops frames, and counts them.
        cameras_({.drops_oldest = false},
                 [this, out = out_](FrameLane& lane) { write_segments(lane, out); }) {}

  void write(const Message& message) override {
    if (message.is_live()) {
      cameras_.write(message);
      return;
    }
    std::unique_ptr<Mp4Writer> writer = take_writer(message.source);  // It goes back only if all is well.
    if (!writer) {
      writer = begin_file(message);
    }
    writer->add(message);
    const std::lock_guard lock(mutex_);
    files_.emplace(message.source, std::move(writer));
  }

  void end(const SourceEnd& end) override {
    if (end.is_live) {
      cameras_.end(end.source);
      return;
    }
    const std::unique_ptr<Mp4Writer> writer = take_writer(end.source);
    if (end.status == Status::kStopped) {
      return;
    }
    if (!writer) {
      spdlog::warn("{}: sink \"{}\" got no frame of it, so there is no video", end.source, name_);
      return;
    }
    AtomicFile& file = writer->finish();
    check_replaceable(file.path());
    file.commit();
    count(file);
  }

  /// The call that threw has dropped what it had, and so no thread touches what another has.
  void abandon(const std::string& /*source*/) override {}

  [[nodiscard]] bool holds(const std::string& source) const override {
    return is_marked_video(place_of(source));
  }

  [[nodiscard]] fs::path place_of(const std::string& source) const override {
    return out_.root() / (source + suffix_);
  }

  void close() override {
    files_.clear();
    cameras_.clear();
  }

  [[nodiscard]] std::string summary() const override {
    if (videos_ == 0) {
      return {};
    }
    const std::string what = videos_ == 1
                                 ? last_path_.string()
                                 : fmt::format("{} in {}", count_of(videos_, "video"), out_.root().string());
    return fmt::format("wrote {} ({:.1f} MB)", what, static_cast<double>(bytes_) / 1e6);
  }

 private:
  /// Null if the source has none.
  std::unique_ptr<Mp4Writer> take_writer(const std::string& source) {
    const std::lock_guard lock(mutex_);
    const auto open = files_.extract(source);
    return open ? std::move(open.mapped()) : nullptr;
  }

  void check_replaceable(const fs::path& path) const {
    std::error_code ignored;
    if (inputs_.contains(fs::canonical(path, ignored))) {
      throw Error(fmt::format("cannot write {}: it is an input of this run", path.string()));
    }
    if (is_taken(path) && !is_marked_video(path)) {
      throw Error(
          fmt::format("cannot write {}: something is there that skysift did not write, or that was "
                      "changed since; move it away",
                      path.string()));
    }
  }

  std::unique_ptr<Mp4Writer> begin_file(const Message& first) {
    const fs::path path = out_.path_of(first.source + suffix_);
    check_replaceable(path);
    {
      const std::lock_guard lock(folder_mutex_);
      out_.prepare(path.parent_path());
    }
    return std::make_unique<Mp4Writer>(path, settings_, first, Delay::kAny);
  }

  /// Any thread may call it.
  void count(const AtomicFile& file) {
    const std::lock_guard lock(mutex_);
    ++videos_;
    bytes_ += file.size();
    last_path_ = file.path();
  }

  std::unique_ptr<Mp4Writer> begin_segment(OutputFolder& out, const Message& first, Delay delay) const {
    std::unique_ptr<AtomicFile> journal = begin_segment_file(out, first, suffix_);
    const fs::path path = journal->path();
    return std::make_unique<Mp4Writer>(path, settings_, first, delay, std::move(journal));
  }

  void close_segment(std::unique_ptr<Mp4Writer> segment) {
    AtomicFile& file = segment->finish();
    commit_segment(file);
    segment->discard_journal();
    count(file);
  }

  /// Runs on the camera's lane. Draining an encoder and syncing take a while, so the next segment goes ahead.
  void write_segments(FrameLane& lane, OutputFolder out) {
    std::unique_ptr<Mp4Writer> segment;
    Delay delay = Delay::kNone;
    std::optional<Clock::time_point> deadline;
    std::future<void> closing;
    const auto await_closing = [&] {
      if (closing.valid()) {
        closing.get();
      }
    };
    while (segment || !lane.has_ended()) {
      const std::optional<Message> message = lane.pop(deadline);
      if (segment && (!message || !segment->suits(*message) ||
                      message->frame.time - segment->start() >= segment_seconds_)) {
        await_closing();
        closing = std::async(std::launch::async, &FileSink::close_segment, this, std::move(segment));
        segment = nullptr;
        deadline.reset();
      }
      if (message && !segment) {
        delay = delay_for_segment(*message, lane);
        segment = begin_segment(out, *message, delay);
        deadline = Clock::now() + kSilence +
                   duration_cast<Clock::duration>(std::chrono::duration<double>(segment_seconds_));
      }
      if (message) {
        segment->add(*message);
        deadline = delay == Delay::kShort ? Clock::now() + kSilence : deadline;
      }
    }
    await_closing();
  }

  const Settings settings_;
  const std::string name_;
  const std::string suffix_;
  const double segment_seconds_;
  const std::set<fs::path> inputs_;

  std::mutex mutex_;  ///< For the next four.
  std::int64_t videos_ = 0;
  std::int64_t bytes_ = 0;
  fs::path last_path_;
  std::map<std::string, std::unique_ptr<Mp4Writer>> files_;  ///< Of the sources that have not ended.

  std::mutex folder_mutex_;  ///< Apart, since it is held while the disk is used.
  OutputFolder out_;
  CameraLanes cameras_;  ///< Last, since its threads use the above.
};

}  // namespace

std::unique_ptr<Sink> open_file_sink(const SinkContext& context, Settings settings) {
  return std::make_unique<FileSink>(context, std::move(settings));
}

}  // namespace skysift::video
