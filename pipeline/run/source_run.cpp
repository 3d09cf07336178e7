#include "pipeline/run/source_run.h"

#include <spdlog/spdlog.h>

namespace skysift {
namespace {

/// A video that is damaged throughout would otherwise flood the log. Every bad still is named.
constexpr int kMaxLoggedDamages = 5;

}  // namespace

SourceRun::~SourceRun() {
  progress_.done_work += static_cast<double>(input_.bytes) - work_counted_;
  if (damages_ > 0 || failed_sinks_ > 0) {
    ++progress_.failed;
  } else if (!stopped_) {
    ++progress_.complete;
  }
  if (frames_ > 0 && failed_sinks_ == 0) {
    spdlog::info("{}: {}, {} frame{}", input_.name, to_string(status()), frames_, frames_ == 1 ? "" : "s");
  }
}

void SourceRun::report_damage(const std::filesystem::path& file, const std::string& cause) {
  const int count = ++damages_;
  if (count <= kMaxLoggedDamages || !input_.stills.empty()) {
    spdlog::error("{}: {}", file.string(), cause);
  } else if (count == kMaxLoggedDamages + 1) {
    spdlog::error("{}: there is more damage, which is not listed", file.string());
  }
}

int SourceRun::report_sink_failure(const std::string& sink, const std::string& cause) {
  spdlog::error("{}: sink \"{}\": {}", input_.path.string(), sink, cause);
  return ++failed_sinks_;
}

Status SourceRun::status() const {
  if (stopped_) {
    return Status::kStopped;
  }
  return damages_ > 0 ? Status::kDamaged : Status::kComplete;
}

void SourceRun::count_frame() {
  ++progress_.frames;
  if (const std::int64_t expected = expected_frames_; ++frames_ <= expected) {
    const double work = static_cast<double>(input_.bytes) / static_cast<double>(expected);
    work_counted_ += work;
    progress_.done_work += work;
  }
}

}  // namespace skysift
