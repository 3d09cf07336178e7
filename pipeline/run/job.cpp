#include "pipeline/run/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "pipeline/core/host_device.h"
#include "pipeline/run/engine.h"

namespace skysift {
namespace {

/// Thrown through a reader to end it.
struct ReadingEnded {};

/// Hands one input's frames to the engine.
class Feeder final : public FrameReceiver {
 public:
  Feeder(std::shared_ptr<SourceRun> source, Engine& engine, std::stop_token stop)
      : source_(std::move(source)), engine_(engine), stop_(std::move(stop)) {}

  void expect(std::int64_t frames) override { source_->expect(frames); }

  void receive(Frame frame) override {
    if (source_->is_cancelled()) {
      throw ReadingEnded();
    }
    if (stop_.stop_requested() || !engine_.submit({source_, std::move(frame)})) {
      source_->report_stopped();
      throw ReadingEnded();
    }
  }

  void damaged(const std::filesystem::path& file, const std::string& cause) override {
    source_->report_damage(file, cause);
  }

 private:
  std::shared_ptr<SourceRun> source_;
  Engine& engine_;
  std::stop_token stop_;
};

/// Returns false if the engine has failed.
bool read_input(const std::shared_ptr<SourceRun>& source, const ReadContext& context, Engine& engine,
                std::stop_token stop) {
  const Input& input = source->input();
  Feeder feeder(source, engine, std::move(stop));
  try {
    if (!input.problem.empty()) {
      throw Error(input.problem);
    }
    (input.stills.empty() ? read_video : read_stills)(input, context, feeder);
  } catch (const ReadingEnded&) {  // NOLINT(bugprone-empty-catch): the source knows why it was ended.
  } catch (const DeviceError&) {
    engine.fail(std::current_exception());
  } catch (const std::exception& error) {
    source->report_damage(input.path, error.what());
  }
  return engine.submit({source, std::nullopt});
}

void read_inputs(const Job& job, Engine& engine, Progress& progress) {
  const int cores = available_cores();
  const int sessions = job.hardware_sessions;
  // Two readers at least, so that one file is opened while another is decoded.
  const int readers = std::min(std::max({sessions, cores / 4, 2}), static_cast<int>(job.inputs.size()));
  const std::size_t decode_bytes = job.device.limits().decode_bytes;
  DecodeBudget budget({sessions, cores, decode_bytes}, readers);
  BufferPool pool(job.device, decode_bytes / 8);
  const ReadContext context{{job.device, pool, job.graph.needs_color}, budget, job.hardware};

  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(readers);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t index = next++; index < job.inputs.size() && !job.stop.stop_requested();
           index = next++) {
        if (!read_input(std::make_shared<SourceRun>(job.inputs[index], progress), context, engine,
                        job.stop)) {
          break;
        }
      }
      budget.reader_finished();
    });
  }
}

std::unique_ptr<Sink> open_sink(const Graph::Sink& sink, const Job& job) {
  const auto in_context = [&](const std::exception& error) {
    return fmt::format("sink \"{}\": {}", sink.name, error.what());
  };
  try {
    return sink.type->open({sink.options, job.out_dir, job.stop});
  } catch (const Error& error) {
    throw Error(in_context(error));
  } catch (const UsageError& error) {
    throw UsageError(in_context(error));
  }
}

}  // namespace

std::vector<std::string> run_job(const Job& job, Progress& progress) {
  progress.sources = static_cast<int>(job.inputs.size());
  for (const Input& input : job.inputs) {
    progress.total_work += static_cast<double>(input.bytes);
  }

  std::deque<SinkWorker> sinks;
  for (const Graph::Sink& sink : job.graph.sinks) {
    sinks.emplace_back(sink, open_sink(sink, job), static_cast<int>(job.graph.sinks.size()));
  }
  Engine engine(job.graph, job.device, sinks);
  read_inputs(job, engine, progress);
  engine.finish();

  std::vector<std::string> summaries;
  for (SinkWorker& sink : sinks) {
    if (std::string summary = sink.close(); !summary.empty()) {
      summaries.push_back(std::move(summary));
    }
  }
  return summaries;
}

}  // namespace skysift
