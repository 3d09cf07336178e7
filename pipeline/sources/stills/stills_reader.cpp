#include <algorithm>
#include <cmath>
#include <deque>
#include <future>
#include <span>

#include "pipeline/core/host_device.h"
#include "pipeline/core/host_memory.h"
#include "pipeline/core/provenance.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/stills/still_decoder.h"
#include "pipeline/threads/job_threads.h"

namespace skysift {
namespace {

/// How many stills come before a time. They are one second apart.
std::size_t stills_before(double seconds, const Input& input) {
  return static_cast<std::size_t>(std::min(std::ceil(seconds), static_cast<double>(input.stills.size())));
}

/// Decodes the next files, on as many cores as the budget gives and the memory allows.
class StillsAhead {
 public:
  StillsAhead(std::span<const std::filesystem::path> files, const ReadContext& context)
      : files_(files), context_(context) {}

  /// Throws that file's Error.
  Still next() {
    while (!files_.empty() && jobs_.size() < at_once()) {
      start(files_.front());
      files_ = files_.subspan(1);
    }
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    job.still.wait();
    idle_ = std::move(job.decoder);
    Still still = job.still.get();
    picture_bytes_ = std::max(picture_bytes_, still.picture.format.bytes());
    working_bytes_ = std::max(working_bytes_, still.working_bytes);
    return still;
  }

 private:
  struct Job {
    std::unique_ptr<StillDecoder> decoder;
    std::future<Still> still;
  };

  void start(const std::filesystem::path& file) {
    auto decoder = idle_ ? std::move(idle_) : std::make_unique<StillDecoder>(context_.store);
    Job& job = jobs_.emplace_back(Job{std::move(decoder), {}});
    job.still = threads_.start([&decoder = *job.decoder, &file] { return decoder.decode(file); });
  }

  [[nodiscard]] std::size_t at_once() const {
    if (working_bytes_ == 0) {
      return 1;  // Until the size of the pictures is known.
    }
    const DecodeBudget::Share share = context_.budget.share();
    std::size_t fitting = share.cores * bytes_per_core_ / working_bytes_;
    if (!context_.store.device.is_host()) {
      fitting = std::min(fitting, share.bytes / 2 / picture_bytes_);
    }
    // Files are handed on in order, so a few more keep the cores busy while the oldest is awaited.
    // Small ones are done before this thread has woken to start the next, so they need more.
    const int more = working_bytes_ < kSmallBytes ? kMoreSmallFiles : 0;
    return std::clamp<std::size_t>(fitting, 1, share.cores + divide_up(share.cores, 4) + more);
  }

  static constexpr std::size_t kMostBytesPerCore = std::size_t{256} << 20;
  static constexpr std::size_t kSmallBytes = std::size_t{4} << 20;
  static constexpr int kMoreSmallFiles = 6;

  std::span<const std::filesystem::path> files_;  ///< Those not yet started.
  const ReadContext& context_;
  const std::size_t bytes_per_core_ = std::min(available_memory() / 4 / available_cores(), kMostBytesPerCore);
  std::size_t picture_bytes_ = 0;  ///< Both are the largest so far.
  std::size_t working_bytes_ = 0;
  std::unique_ptr<StillDecoder> idle_;
  std::deque<Job> jobs_;
  JobThreads threads_;  ///< Last, since its end waits for the decoders.
};

}  // namespace

void read_stills(const Input& input, const ReadContext& context, FrameReceiver& receiver) {
  const Selection& selection = input.selection;
  const std::size_t skipped = std::max(stills_before(selection.start, input), input.kept_stills);
  const std::span wanted =
      std::span(input.stills).first(stills_before(selection.end.value_or(HUGE_VAL), input)).subspan(skipped);

  receiver.expect(std::ssize(wanted));
  StillsAhead ahead(wanted, context);
  auto index = static_cast<std::int64_t>(skipped);
  for (const std::filesystem::path& path : wanted) {
    Still still;
    try {
      still = ahead.next();
    } catch (const Error& error) {
      receiver.damaged(path, error.what());
      continue;
    }
    FrameInfo info{index++, static_cast<double>(&path - input.stills.data()),
                   still.picture.format.displayed(), path.filename()};
    info.telemetry = std::move(still.telemetry);
    info.provenance = std::make_shared<const Provenance>(Provenance{.file = path});
    receiver.receive({std::move(info), std::move(still.picture)});
  }
}

}  // namespace skysift
