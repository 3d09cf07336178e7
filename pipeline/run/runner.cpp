#include "pipeline/run/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "pipeline/core/host_device.h"
#include "pipeline/graph/extendable.h"
#include "pipeline/graph/look_ahead.h"
#include "pipeline/graph/only_option.h"
#include "pipeline/graph/passes.h"
#include "pipeline/run/early_stages.h"
#include "pipeline/run/feeder.h"
#include "pipeline/threads/either_stop.h"
#include "pipeline/threads/pause.h"
#include "pipeline/threads/start_threads.h"

namespace skysift {
namespace {

std::unique_ptr<Sink> open_sink(const Graph::Sink& sink, const RunnerSettings& settings) {
  const auto in_context = [&](const std::exception& error) {
    return fmt::format("sink \"{}\": {}", sink.name, error.what());
  };
  try {
    return sink.type->open({sink.options, settings.out_dir, settings.stop.get_token(), sink.name,
                            &settings.graph, &settings.device, settings.keep_free});
  } catch (const Error& error) {
    throw Error(in_context(error));
  } catch (const UsageError& error) {
    throw UsageError(in_context(error));
  }
}

std::deque<SinkWorker> open_sinks(const RunnerSettings& settings, Monitor& monitor) {
  std::deque<SinkWorker> sinks;
  for (const Graph::Sink& sink : settings.graph.sinks) {
    const std::string sort = only_taken_by(sink);
    const auto shares_sources = [&](const Graph::Sink& other) {
      return sort.empty() || takes_all(other, sort);
    };
    const auto sharing = static_cast<int>(std::ranges::count_if(settings.graph.sinks, shares_sources));
    sinks.emplace_back(sink, open_sink(sink, settings), sharing, monitor,
                       DiskReserve(settings.out_dir, settings.keep_free));
  }
  return sinks;
}

int count_readers(const RunnerSettings& settings) {
  // Two, so that one file is opened while another is decoded.
  int readers = std::max({settings.hardware_sessions, available_cores() / 4, 2});
  for (const Graph::Sink& sink : settings.graph.sinks) {
    if (sink.type->files_at_once) {
      readers = std::min(readers, sink.type->files_at_once(sink.options));
    }
  }
  return readers;
}

/// Whether a file is damaged, rather than out of reach, as on a card that was pulled.
bool is_itself_at_fault(SourceRun& source) {
  std::error_code ignored;
  return source.status() == Status::kDamaged && source.input().problem.empty() &&
         !may_pass(source.stats().problem()) && std::filesystem::exists(source.input().path, ignored);
}

}  // namespace

Runner::Runner(RunnerSettings settings, Monitor& monitor)
    : settings_(std::move(settings)),
      monitor_(monitor),
      pool_(settings_.device, settings_.device.limits().decode_bytes / 8),
      budget_({settings_.hardware_sessions, available_cores(), settings_.device.limits().decode_bytes}, 1),
      context_{{settings_.device, pool_, settings_.graph.needs_color, settings_.graph.needs_depth},
               budget_,
               settings_.hardware,
               [this](double frame_rate) { return held_frames(settings_.graph, frame_rate); },
               settings_.join_pictures,
               [this](const PictureFormat& format) {
                 return make_condenser(settings_.graph, context_.store, format);
               }},
      sinks_(open_sinks(settings_, monitor)),
      engine_(settings_.graph, settings_.device, sinks_, monitor, settings_.stop),
      readers_(count_readers(settings_)) {
  const auto start = [this] {
    for (std::size_t reader = 0; reader < readers_.size(); ++reader) {
      readers_[reader] = std::jthread([this, reader] { read_files(reader); });
    }
  };
  start_threads(start, [this] { stop_readers(); });
}

void Runner::add_files(std::vector<Input> inputs, const FileOrder& order) {
  const std::lock_guard lock(mutex_);
  for (Input& input : inputs) {
    ++monitor_.sources;
    ++monitor_.queued_files;
    monitor_.total_work += static_cast<double>(input.bytes);
    files_.push_back({std::move(input), order});
  }
  share_budget();
  has_file_.notify_all();
}

void Runner::share_budget() {
  budget_.set_readers(static_cast<int>(std::min(reading_ + files_.size(), readers_.size())));
}

void Runner::read_files(std::size_t reader) {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_file_.wait(lock, [&] { return closing_ || !files_.empty(); });
    if (files_.empty()) {
      return;
    }
    QueuedFile file = std::move(files_.front());
    files_.pop_front();
    --monitor_.queued_files;
    ++reading_;
    share_budget();
    lock.unlock();
    read_file(std::move(file), reader);
    lock.lock();
    --reading_;
    share_budget();
  }
}

void Runner::read_file(QueuedFile file, std::size_t reader) {
  const EitherStop stop(settings_.stop.get_token(), file.order.cancel);
  const auto source = settler_.share(
      std::make_unique<SourceRun>(std::move(file.input), monitor_, std::move(file.order.on_outcome)));
  source->reader = reader;
  source->wants_receipt = file.order.wants_receipt;
  source->on_end = std::move(file.order.on_end);
  source->coverage = std::move(file.order.kept_stills);
  if (stop.token().stop_requested()) {
    source->report_stopped();
    return;
  }
  const Input& input = source->input();
  Feeder feeder(source, engine_, sinks_, stop.token());
  try {
    if (!input.problem.empty()) {
      throw Error(input.problem);
    }
    const auto read_single = input.stills.empty() ? read_video : read_stills;
    (input.right ? read_file_pair : read_single)(input, context_, feeder);
  } catch (const ReadingEnded&) {  // NOLINT(bugprone-empty-catch): the source knows why it was ended.
  } catch (const DeviceError&) {
    engine_.fail(std::current_exception());
  } catch (const std::exception& error) {
    source->report_damage(input.path, error.what());
  }
  feeder.check_selection();
  if (!feeder.has_taken_a_frame() && input.kept_stills == 0 && is_itself_at_fault(*source)) {
    for (SinkWorker& sink : sinks_) {
      sink.note_loss(*source);
    }
  }
  if (!engine_.submit({source, nullptr})) {
    source->report_stopped();
  }
}

void Runner::run_camera(const SourceSpec& camera, const std::stop_token& cancel) {
  const EitherStop stop(settings_.stop.get_token(), cancel);
  const auto settled = std::make_shared<std::promise<void>>();
  {
    const Input input{camera.name, camera.location(), {}, 0, "", camera.selection, /*is_live=*/true};
    const auto source =
        std::make_shared<SourceRun>(input, monitor_, [settled](auto&&...) { settled->set_value(); });
    Feeder feeder(source, engine_, sinks_, stop.token());
    try {
      if (pause_for(take_camera_turn(), stop.token())) {
        (camera.right ? read_stream_pair : read_stream)(camera, context_, feeder, stop.token());
      }
    } catch (...) {
      engine_.fail(std::current_exception());
    }
    source->report_stopped();
    engine_.submit({source, nullptr});
  }
  // After a failure of the engine, the source is never settled.
  const std::future<void> done = settled->get_future();
  while (!engine_.has_failed() &&
         done.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
  }
}

/// How long a new camera should wait before it calls. The driver makes one decoder at a time, and a camera
/// that is connected while it queues for one loses frames.
Monitor::Clock::duration Runner::take_camera_turn() {
  constexpr std::chrono::milliseconds kTurn{70};
  const Monitor::Clock::time_point now = Monitor::Clock::now();
  const std::lock_guard lock(mutex_);
  const Monitor::Clock::time_point turn = std::max(next_camera_turn_, now);
  next_camera_turn_ = settings_.hardware != nullptr ? turn + kTurn : turn;
  return turn - now;
}

Sink& Runner::sink(const Graph::Sink& description) const {
  const auto name_of = [](const SinkWorker& worker) { return worker.description().name; };
  return std::ranges::find(sinks_, description.name, name_of)->sink();
}

bool Runner::can_extend_stills() const {
  const std::vector<Graph::Stage>& stages = settings_.graph.stages;
  const auto looks_at_others = [](const Graph::Stage& stage) {
    return stage.type->look_ahead && !stage.type->look_ahead->keeps_stills;
  };
  const auto can_extend = [&](const SinkWorker& worker) {
    const Graph::Sink& sink = worker.description();
    return !takes_all(sink, "stills") ||
           (dynamic_cast<const Extendable*>(&worker.sink()) != nullptr &&
            std::ranges::all_of(sink.stages, [&](std::size_t stage) { return stages[stage].history == 0; }));
  };
  return std::ranges::none_of(stages, looks_at_others) && std::ranges::all_of(sinks_, can_extend);
}

void Runner::stop_readers() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_file_.notify_all();
  for (std::jthread& reader : readers_) {
    reader = {};
  }
}

std::vector<std::string> Runner::finish() {
  stop_readers();
  engine_.finish();
  std::vector<std::string> summaries;
  for (SinkWorker& sink : sinks_) {
    if (std::string summary = sink.close(); !summary.empty()) {
      summaries.push_back(std::move(summary));
    }
  }
  settler_.finish();
  return summaries;
}

}  // namespace skysift
