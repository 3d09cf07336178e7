#include "library/skysift/pipeline.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "library/callers_graph.h"
#include "library/host_stage.h"
#include "library/image_importer.h"
#include "library/mailbox.h"
#include "pipeline/core/host_device.h"
#include "pipeline/media/complaints.h"
#include "pipeline/run/engine.h"
#include "pipeline/text/wording.h"
#include "stages/catalog.h"
#include "stages/cpu/cpu_kernels.h"

#ifdef SKYSIFT_WITH_CUDA
#include "cuda/cuda_backend.h"
#endif

namespace skysift {
namespace {

std::unique_ptr<Device> open_gpu([[maybe_unused]] Kernels& kernels) {
#ifdef SKYSIFT_WITH_CUDA
  kernels = make_cuda_kernels();
  return make_cuda_device();
#else
  throw Error("this build has no CUDA back end");
#endif
}

/// Also sets `kernels` to the device's.
std::unique_ptr<Device> open_device(const std::string& choice, Kernels& kernels) {
  if (choice == "auto" || choice == "cuda") {
    try {
      return open_gpu(kernels);
    } catch (const Error& error) {
      if (choice == "cuda") {
        refuse("backend cuda", error.what());
      }
    }
  } else if (choice != "cpu") {
    throw UsageError(unknown_name("backend", choice, {"auto", "cpu", "cuda"}));
  }
  kernels = make_cpu_kernels();
  return make_host_device();
}

std::deque<SinkWorker> only_sink(const Graph& graph, Mailbox& mailbox, Monitor& monitor) {
  std::deque<SinkWorker> sinks;
  sinks.emplace_back(graph.sinks.front(), mailbox.make_sink(), 1, monitor);
  return sinks;
}

}  // namespace

/// To the engine, each sequence is a file, and the caller's thread is its reader.
class Pipeline::Run {
 public:
  explicit Run(const PipelineSettings& settings)
      : catalog_(with_host_stages(make_stage_catalog(kernels_), settings.custom_stages)),
        graph_(resolve_callers_graph(settings, catalog_)),
        device_(open_device(settings.backend, kernels_)),
        importer_(*device_, graph_.needs_color),
        mailbox_(engine_failed_.get_token()),
        sinks_(only_sink(graph_, mailbox_, monitor_)),
        engine_(graph_, *device_, sinks_, monitor_, engine_failed_) {}

  ~Run() {
    if (sequence_) {
      sequence_->source->cancel();
    }
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  [[nodiscard]] bool is_on_host() const { return device_->is_host(); }
  std::vector<Result> take() { return mailbox_.take(); }

  void push(const ImageView& image, double time) {
    report_trouble();
    Picture picture = import(image, time);
    if (!sequence_) {
      sequence_ = {std::make_shared<SourceRun>(Input{}, monitor_, mailbox_.outcome_handler()), time};
      sequence_->source->is_logged = false;
    }
    sequence_->last_time = time;
    const FrameInfo info{sequence_->frames++, time - sequence_->first_time, picture.format.displayed(), {}};
    if (!engine_.submit({sequence_->source, mailbox_.track({info, std::move(picture)})})) {
      throw_failure();
    }
  }

  void wait() {
    if (graph_.passes.size() > 1) {
      refuse(node_label("stage", graph_.stages[graph_.passes[1].directed].name),
             "it looks ahead, so its results cannot be waited for before finish");
    }
    // The engine lets go of a frame after it has numbered its messages, and then leaves the numbers alone.
    if (sequence_ && mailbox_.await_frames()) {
      const std::vector<std::int64_t>& sent = sequence_->source->sequences;
      mailbox_.await_messages(std::reduce(sent.begin(), sent.end()));
    }
    report_trouble();
  }

  void finish() {
    if (engine_.has_failed()) {
      throw_failure();
    }
    if (!sequence_) {
      return;
    }
    engine_.submit({std::move(sequence_->source), nullptr});
    sequence_.reset();
    const std::optional<Outcome> outcome = mailbox_.await_outcome();
    if (engine_.has_failed()) {
      throw_failure();
    }
    if (!outcome.value().problem.empty()) {
      throw Error(outcome->problem);
    }
  }

 private:
  struct Sequence {
    std::shared_ptr<SourceRun> source;
    double first_time = 0;
    double last_time = 0;
    std::int64_t frames = 0;
  };

  Picture import(const ImageView& image, double time) {
    try {
      if (!std::isfinite(time)) {
        throw UsageError(fmt::format("time is {}, expected seconds", time));
      }
      if (sequence_ && time <= sequence_->last_time) {
        throw UsageError(fmt::format("time is {}, expected more than {}", time, sequence_->last_time));
      }
      return importer_.import(image);
    } catch (const UsageError& error) {
      refuse(fmt::format("frame {}", sequence_ ? sequence_->frames : 0), error.what());
    }
  }

  void report_trouble() {
    if (engine_.has_failed() || (sequence_ && sequence_->source->status() != Status::kComplete)) {
      finish();
    }
  }

  [[noreturn]] void throw_failure() {
    if (!failure_) {
      try {
        engine_.finish();
      } catch (...) {
        failure_ = std::current_exception();
      }
    }
    std::rethrow_exception(failure_);
  }

  Kernels kernels_;  ///< Filled in after the graph has been checked, since a GPU takes a while to start.
  const StageCatalog catalog_;
  const Graph graph_;
  const std::unique_ptr<Device> device_;
  ImageImporter importer_;
  std::stop_source engine_failed_;
  Mailbox mailbox_;
  Monitor monitor_;
  std::deque<SinkWorker> sinks_;
  Engine engine_;
  std::optional<Sequence> sequence_;
  std::exception_ptr failure_;
};

Pipeline::Pipeline(const PipelineSettings& settings) {
  av::leave_log_alone();  // A stage may decode a mask.
  run_ = std::make_unique<Run>(settings);
}

Pipeline::~Pipeline() = default;
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;

std::string Pipeline::backend() const {
  return run_->is_on_host() ? "cpu" : "cuda";
}

void Pipeline::push(const ImageView& image, double time) {
  run_->push(image, time);
}

void Pipeline::wait() {
  run_->wait();
}

void Pipeline::finish() {
  run_->finish();
}

std::vector<Result> Pipeline::take() {
  return run_->take();
}

}  // namespace skysift
