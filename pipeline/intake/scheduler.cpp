#include "pipeline/intake/scheduler.h"

#include <spdlog/spdlog.h>

#include "pipeline/intake/resume/recipe.h"
#include "pipeline/intake/resume/results_guard.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = Monitor::Clock;

/// Inputs are claimed in batches, which share a sync. The runner has at most two batches.
constexpr std::size_t kBatch = 32;
constexpr auto kRetryInterval = 200ms;
constexpr auto kIdleInterval = 1s;
constexpr std::string_view kLedgerLabel = "the state in the output folder";

}  // namespace

Scheduler::Scheduler(const IntakeSettings& settings, Ledger& ledger, EarlierResults& earlier_results,
                     Runner& runner, Monitor& monitor)
    : recipe_(recipe_of(settings.graph)),
      first_sink_(sink_keys(settings.graph).front()),
      stores_(stores(settings.graph)),
      publishes_(publishes(settings.graph)),
      ledger_(ledger),
      earlier_results_(earlier_results),
      runner_(runner),
      monitor_(monitor),
      stop_(settings.stop),
      thread_([this] { run(); }) {}

void Scheduler::offer(Candidate candidate, std::shared_ptr<Ticket> ticket) {
  const std::lock_guard lock(mutex_);
  count_waiting(waiting_.emplace_back(Job{std::move(candidate), std::move(ticket)}), 1);
  wake_.notify_one();
}

void Scheduler::finish() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_one();
  thread_ = {};
}

/// The runner counts only what it has been given.
void Scheduler::count_waiting(const Job& job, int change) {
  monitor_.sources += change;
  monitor_.queued_files += change;
  monitor_.total_work += change * static_cast<double>(job.candidate.bytes);
}

void Scheduler::run() {
  while (const std::optional<std::vector<Job>> jobs = next_batch()) {
    if (!jobs->empty()) {
      dispatch(*jobs);
      earlier_results_.save_space(stop_);
    } else if (monitor_.queued_files == 0) {
      skips_.flush();
    }
  }
  skips_.flush();
}

/// Empty after a while without work, and none at the end.
std::optional<std::vector<Scheduler::Job>> Scheduler::next_batch() {
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return closing_ && waiting_.empty() && deferred_.empty(); };
  const auto has_room = [&] { return under_way_ <= kBatch; };
  told_of_other_process_ &= !deferred_.empty();
  wake_.wait_for(lock, stop_, deferred_.empty() ? kIdleInterval : kRetryInterval,
                 [&] { return is_over() || (has_room() && !waiting_.empty()); });
  if (stop_.stop_requested() || is_over()) {
    return std::nullopt;
  }

  std::vector<Job> jobs;
  const auto take_from = [&](std::deque<Job>& queue, std::size_t limit) {
    for (; has_room() && jobs.size() < limit && !queue.empty(); queue.pop_front()) {
      jobs.push_back(std::move(queue.front()));
    }
  };
  if (Clock::now() >= next_retry_) {
    take_from(deferred_, kBatch);
    next_retry_ = Clock::now() + kRetryInterval;
  }
  take_from(waiting_, kBatch);
  return jobs;
}

void Scheduler::dispatch(const std::vector<Job>& jobs) {
  std::vector<const Job*> asking;
  std::vector<Request> requests;
  for (const Job& job : jobs) {
    if (std::optional<Request> request = examine(job)) {
      asking.push_back(&job);
      requests.push_back(std::move(*request));
    }
  }
  std::vector<Claim> claims;
  try {
    const Monitor::Busy busy(monitor_, kLedgerLabel);
    claims = ledger_.claim(requests);
  } catch (const std::exception& error) {
    for (const Job* job : asking) {
      if (stop_.stop_requested()) {
        put_back(*job);
      } else {
        fail(*job, error.what(), /*retry=*/true);
      }
    }
  }
  for (std::size_t index = 0; index < claims.size(); ++index) {
    follow(*asking[index], requests[index], claims[index]);
  }
  for (const Job& job : jobs) {
    count_waiting(job, -1);
  }
}

/// None if that is the end of the job.
std::optional<Request> Scheduler::examine(const Job& job) {
  const Candidate& candidate = job.candidate;
  const Ticket& ticket = *job.ticket;
  if (!candidate.place->problem.empty()) {
    fail(job, candidate.place->problem, /*retry=*/false);
    return std::nullopt;
  }
  const Stamp stamp = candidate.stamp();
  if (ticket.cancel.stop_requested() ||
      (ticket.stamp && !candidate.with_companions(stamp).has_data_of(*ticket.stamp))) {
    put_back(job);
    return std::nullopt;
  }
  try {
    std::error_code error;
    const std::string path = fs::canonical(candidate.path(), error);
    if (error) {
      throw Error(error.message());
    }
    std::optional<Fingerprint> print;
    const RightInput* right = candidate.place->right.get();
    const Stamp right_stamp = right != nullptr ? with_files({}, files_of(*right)) : Stamp();
    if (right == nullptr) {  // The ledger recalls by the left side's stamp alone.
      const Monitor::Busy busy(monitor_, kLedgerLabel);
      print = ledger_.recall(path, stamp);
    }
    return Request{.candidate = candidate,
                   .path = path,
                   .stamp = stamp,
                   .right_stamp = right_stamp,
                   .print = print ? std::move(*print) : take_fingerprint(candidate.input(), path),
                   .recipe = recipe_of(recipe_, candidate.place->selection) +
                             pair_suffix(right, right_stamp) + sidecar_suffix(candidate.sidecar_path()),
                   .even_if_finished = publishes_ && !ticket.stamp};
  } catch (const std::exception& error) {
    if (stop_.stop_requested()) {
      put_back(job);
    } else {
      fail(job, error.what(), may_pass(error.what()));
    }
    return std::nullopt;
  }
}

void Scheduler::follow(const Job& job, const Request& request, const Claim& claim) {
  using enum Claim::Verdict;
  if (claim.verdict == kGranted) {
    start(job, request, claim);
  } else if (claim.verdict == kRefused) {
    fail(job, claim.problem, /*retry=*/true);
  } else if (claim.verdict != kFinished) {
    if (claim.verdict == kBusyElsewhere && !std::exchange(told_of_other_process_, true)) {
      spdlog::info("{}: another process is at work on it; what that one has begun is left for later",
                   claim.name);
    }
    count_waiting(deferred_.emplace_back(job), 1);
  } else if (!claim.problem.empty()) {
    fail(job, claim.problem + " (skipped, since an earlier run has done what can be done)", /*retry=*/false);
  } else {
    skips_.add(claim.name);
    ++monitor_.skipped;
    job.ticket->state = Ticket::State::kSettled;
  }
}

void Scheduler::start(const Job& job, const Request& request, const Claim& claim) {
  Input input = job.candidate.input();
  if (input.name != claim.name) {
    spdlog::info("{}: its name in this output folder is {}", input.path.string(), claim.name);
    input.name = claim.name;
  }
  FileOrder order{
      .cancel = job.ticket->cancel,
      .on_outcome = [this, job, stamp = request.stamp, claim](
                        const Input&, const Outcome& outcome) { settle(job, stamp, claim, outcome); },
      .on_end = ResultsGuard(input, claim, earlier_results_, ledger_, stop_),
      .wants_receipt = needs_receipt(job)};
  // One run has finished a folder that can be added to, so any sink's reading will do.
  const auto reading = claim.earlier.find(first_sink_);
  if (claim.unchanged_stills > 0 && reading != claim.earlier.end() && runner_.can_extend_stills()) {
    spdlog::info("{}: adding to the results of its first {}", claim.name,
                 count_of(static_cast<std::int64_t>(claim.unchanged_stills), "still"));
    input.kept_stills = claim.unchanged_stills;
    order.kept_stills = reading->second.coverage;
  }
  {
    const std::lock_guard lock(mutex_);
    ++under_way_;
  }
  runner_.add_files({std::move(input)}, order);
}

void Scheduler::settle(const Job& job, const Stamp& stamp, const Claim& claim, const Outcome& outcome) {
  // At a stop, a sink that publishes drops what its subscribers have not taken.
  const bool was_cut_off = outcome.status == Status::kStopped || (publishes_ && stop_.stop_requested());
  const bool is_final = !was_cut_off && !outcome.sink_failed && !may_pass(outcome.problem) &&
                        job.candidate.stamp().has_data_of(stamp);
  // An input without frames has no results to keep, and the next run is quick to refuse it again.
  const bool has_results = is_final && outcome.frames > 0;
  if (has_results && needs_receipt(job) && !outcome.was_taken) {
    spdlog::warn("{}: no subscriber has taken it, so the next run will send it again", claim.name);
  } else if (has_results && (stores_ || outcome.was_taken)) {
    try {
      const Monitor::Busy busy(monitor_, kLedgerLabel);
      ledger_.finish(claim, outcome.status == Status::kComplete ? "" : outcome.problem, outcome.coverage);
    } catch (const std::exception& error) {
      spdlog::warn("{}: the next run will do it again: {}", claim.name, error.what());
    }
  }
  ledger_.release(claim);
  damaged_inputs_ += is_final && outcome.status == Status::kDamaged ? 1 : 0;
  job.ticket->state = is_final ? Ticket::State::kSettled : Ticket::State::kWorthRetrying;

  const std::lock_guard lock(mutex_);
  --under_way_;
  wake_.notify_one();
}

/// The input counts as not begun, unless a watcher is to look again.
void Scheduler::put_back(const Job& job) {
  monitor_.sources += job.ticket->stamp ? 0 : 1;
  job.ticket->state = Ticket::State::kWorthRetrying;
}

/// Reports an input that is not going to the runner as the runner would.
void Scheduler::fail(const Job& job, const std::string& cause, bool retry) {
  const Input input{job.candidate.name(), job.candidate.path(), {}, 0, ""};
  ++monitor_.sources;
  SourceRun(input, monitor_, {}).report_damage(input.path, cause);
  // A path that is missing or empty may be a volume that has yet to be mounted.
  damaged_inputs_ += retry || job.candidate.is_unsearched() ? 0 : 1;
  job.ticket->state = retry ? Ticket::State::kWorthRetrying : Ticket::State::kSettled;
}

}  // namespace skysift
