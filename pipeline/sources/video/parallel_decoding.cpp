#include "pipeline/sources/video/parallel_decoding.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "pipeline/sources/video/decoding_needs.h"
#include "pipeline/sources/video/piece_budget.h"
#include "pipeline/sources/video/piece_session.h"

namespace skysift {
namespace {

/// So many of the oldest piece's pictures may always wait, so that it never needs what later pieces hold.
constexpr std::size_t kOldestMayWait = 3;
/// The room that pictures took is given back after at most so many have been handed on.
constexpr std::size_t kForwardedAtOnce = 16;

/// The caller's thread reads pieces ahead, and hands their pictures on in order. Workers, with a session
/// each, take the pieces in turn.
class PieceScheduler {
 public:
  PieceScheduler(Demuxer& demuxer, const std::string& name, const ReadContext& context)
      : context_(context),
        traits_(demuxer.traits()),
        expected_frames_(demuxer.estimated_frames()),
        choice_(name, demuxer.parameters(), context, Pace::kFile, [this] { return software_threads(); }),
        cutter_(demuxer, /*cuts_open_h264=*/choice_.takes_hardware()),
        budget_(demuxer, context, choice_.takes_hardware()),
        plain_cost_{picture_bytes(demuxer.parameters(), context)},
        cost_(plain_cost_) {}

  ~PieceScheduler() {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    for_workers_.notify_all();
  }
  PieceScheduler(const PieceScheduler&) = delete;
  PieceScheduler& operator=(const PieceScheduler&) = delete;

  void run(const DecodedHandler& handle) {
    std::unique_lock lock(mutex_);
    for (bool has_more = true; has_more || !jobs_.empty();) {
      if (has_more && wants_piece()) {
        has_more = read_piece(lock);
      } else {
        for_reader_.wait(lock, [&] { return jobs_.front().is_over || !jobs_.front().decoded.empty(); });
      }
      if (!jobs_.empty()) {
        forward_oldest(lock, handle);
      }
    }
    cutter_.finish();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Waiting {
    Decoded decoded;
    std::size_t bytes;
  };

  struct Job {
    Piece piece;
    std::size_t pictures = piece.packets.size();
    bool is_cramped = false;  ///< Its pictures, as they are, leave too little room for all useful sessions.
    bool is_sample = false;  ///< Its first picture is not condensed, so that a preview has something to show.
    bool has_begun = false;
    bool is_over = false;
    std::deque<Waiting> decoded = {};
    std::exception_ptr failure = nullptr;
  };

  [[nodiscard]] std::size_t longest_piece() const {
    return jobs_.empty()
               ? 1
               : std::max<std::size_t>(std::ranges::max_element(jobs_, {}, &Job::pictures)->pictures, 1);
  }
  [[nodiscard]] int allowed_workers() const { return budget_.sessions(longest_piece(), cost_); }

  /// Those that no worker has taken yet. A file that does not tell its length is reckoned to be half done.
  [[nodiscard]] std::size_t pictures_to_go() const {
    const std::size_t total =
        expected_frames_ >= pictures_taken_ && expected_frames_ > 0 ? expected_frames_ : 2 * pictures_taken_;
    return total - pictures_taken_;
  }

  /// Threads within a piece gain less than pieces side by side, so they get only the cores that those leave.
  int software_threads() {
    const std::lock_guard lock(mutex_);
    const auto pieces = std::max<std::size_t>(expected_frames_ / longest_piece(), 1);
    const int sessions = jobs_.front().piece.closes ? std::min<std::size_t>(allowed_workers(), pieces) : 1;
    return divide_up(context_.budget.share().cores, sessions);
  }

  [[nodiscard]] bool wants_piece() const {
    return jobs_.empty() || (std::ssize(jobs_) <= budget_.pieces_ahead(allowed_workers()) &&
                             packet_bytes_ < budget_.packet_bytes());
  }

  /// False at the end.
  bool read_piece(Lock& lock) {
    lock.unlock();
    std::optional<Piece> piece = cutter_.next(budget_.packet_bytes() / 2);
    lock.lock();
    if (!piece) {
      return false;
    }
    packet_bytes_ += piece->bytes();
    Job& job = jobs_.emplace_back(Job{std::move(*piece)});
    job.is_cramped = budget_.sessions(job.pictures, plain_cost_) < budget_.useful_sessions();
    job.is_sample = job.is_cramped && std::ranges::none_of(jobs_, &Job::is_sample);
    hire();
    for_workers_.notify_all();
    return true;
  }

  void forward_oldest(Lock& lock, const DecodedHandler& handle) {
    Job& job = jobs_.front();
    std::vector<Waiting> due;
    for (; !job.decoded.empty() && due.size() < kForwardedAtOnce; job.decoded.pop_front()) {
      due.push_back(std::move(job.decoded.front()));
    }
    for_workers_.notify_all();
    lock.unlock();
    cutter_.report_damage(job.piece);
    std::size_t bytes = 0;
    for (Waiting& waiting : due) {
      bytes += waiting.bytes;
      handle(std::move(waiting.decoded));
    }
    lock.lock();
    waiting_bytes_ -= bytes;
    if (job.is_over && job.decoded.empty()) {
      if (job.failure) {
        std::rethrow_exception(job.failure);
      }
      jobs_.pop_front();
      --taken_;
      hire();
    }
    for_workers_.notify_all();
  }

  /// The driver sets up one session at a time. Meanwhile those that are ready may well do the waiting pieces,
  /// so a short clip pays for few.
  void hire() {
    if (closing_ || is_setting_up_ || idle_workers_ > 0 || taken_ == jobs_.size() ||
        !jobs_[taken_].piece.opens || workers_ >= allowed_workers() ||
        !budget_.pays_to_add_to(workers_, pictures_to_go())) {
      return;
    }
    threads_.remove_if([](const std::future<void>& thread) {
      return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    threads_.push_back(std::async(std::launch::async, &PieceScheduler::work, this));
    is_setting_up_ = choice_.takes_hardware();
    ++workers_;
  }

  void work() {
    PieceSession session(choice_, [this] {
      const std::lock_guard lock(mutex_);
      is_setting_up_ = false;
      hire();
    });
    Lock lock(mutex_);
    for (bool is_in_mid_gop = false; Job* job = await_job(lock, is_in_mid_gop);) {
      try {
        hire();
        lock.unlock();
        session.decode(job->piece, [&](Decoded decoded) { keep(*job, std::move(decoded)); });
      } catch (...) {
        job->failure = std::current_exception();
      }
      if (!lock) {
        lock.lock();
      }
      is_in_mid_gop = !job->piece.closes;
      packet_bytes_ -= job->piece.bytes();
      job->piece.packets.clear();
      job->is_over = true;
      for_reader_.notify_one();
      if (job->failure) {
        return;
      }
    }
  }

  /// Null if the worker should end, as when other sources have come and the share has shrunk.
  Job* await_job(Lock& lock, bool is_in_mid_gop) {
    const auto is_spare = [&] { return !is_in_mid_gop && !is_setting_up_ && workers_ > allowed_workers(); };
    const auto has_job = [&] { return taken_ < jobs_.size() && jobs_[taken_].piece.opens != is_in_mid_gop; };
    ++idle_workers_;
    for_workers_.wait(lock, [&] { return closing_ || is_spare() || has_job(); });
    --idle_workers_;
    if (closing_ || is_spare()) {
      --workers_;
      return nullptr;
    }
    for_workers_.notify_all();  // The piece after this one may be another's.
    pictures_taken_ += jobs_[taken_].pictures;
    return &jobs_[taken_++];
  }

  /// Holds a picture until its turn, and waits for room for it.
  void keep(Job& job, Decoded decoded) {
    Lock lock(mutex_);
    const auto is_due = [&] { return &job == &jobs_.front() && job.decoded.size() < kOldestMayWait; };
    std::size_t bytes = 0;
    if (decoded.picture) {
      const bool is_first = !std::exchange(job.has_begun, true);
      const bool needs_no_room = is_due() || (is_first && job.is_sample);
      if (job.is_cramped) {
        lock.unlock();
        condense(*decoded.picture, job.pictures, /*is_wanted=*/!needs_no_room);
        lock.lock();
      }
      if (!needs_no_room) {
        bytes = decoded.picture->is_condensed ? cost_.each : decoded.picture->format.bytes();
      }
    }
    for_workers_.wait(lock, [&] {
      return closing_ || is_due() || waiting_bytes_ + bytes <= budget_.waiting_bytes(longest_piece(), cost_);
    });
    if (closing_) {
      throw Error("nobody waits for this piece any more");
    }
    waiting_bytes_ += bytes;
    job.decoded.push_back({std::move(decoded), bytes});
    if (&job == &jobs_.front()) {
      for_reader_.notify_one();
    }
  }

  void condense(Picture& picture, std::size_t piece_pictures, bool is_wanted) {
    traits_.apply_to(picture.format);
    std::call_once(condenser_sought_, [&] { seek_condenser(picture.format, piece_pictures); });
    if (condenser_ && is_wanted) {
      condenser_->condense(picture);
    }
  }

  /// It is kept if it makes room for more sessions.
  void seek_condenser(const PictureFormat& format, std::size_t piece_pictures) {
    std::unique_ptr<Condenser> condenser =
        context_.make_condenser ? context_.make_condenser(format) : nullptr;
    if (!condenser) {
      return;
    }
    const PieceBudget::Cost cost{condenser->picture_bytes(), condenser->own_bytes() + format.bytes()};
    if (budget_.sessions(piece_pictures, cost) > budget_.sessions(piece_pictures, plain_cost_)) {
      const std::lock_guard lock(mutex_);
      condenser_ = std::move(condenser);
      cost_ = cost;
    }
  }

  const ReadContext& context_;
  const StreamTraits traits_;
  const std::size_t expected_frames_;
  DecoderChoice choice_;
  PieceCutter cutter_;
  const PieceBudget budget_;
  const PieceBudget::Cost plain_cost_;
  std::once_flag condenser_sought_;
  std::unique_ptr<Condenser> condenser_;

  std::mutex mutex_;
  std::condition_variable for_reader_;
  std::condition_variable for_workers_;
  PieceBudget::Cost cost_;
  std::deque<Job> jobs_;   ///< Oldest first.
  std::size_t taken_ = 0;  ///< So many of them have a worker, or are over.
  std::size_t pictures_taken_ = 0;
  std::size_t packet_bytes_ = 0;
  std::size_t waiting_bytes_ = 0;
  int workers_ = 0;
  int idle_workers_ = 0;
  bool is_setting_up_ = false;  ///< The newest worker's session is not ready yet.
  bool closing_ = false;
  std::list<std::future<void>> threads_;  ///< Last, so that they end before the other members do.
};

}  // namespace

void decode_in_pieces(Demuxer& demuxer, const std::string& name, const ReadContext& context,
                      const DecodedHandler& handle) {
  PieceScheduler(demuxer, name, context).run(handle);
}

}  // namespace skysift
