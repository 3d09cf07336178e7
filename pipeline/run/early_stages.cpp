#include "pipeline/run/early_stages.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/run/arena.h"

namespace skysift {
namespace {

class GraphCondenser final : public Condenser {
 public:
  GraphCondenser(const Graph& graph, const PictureStore& store, const PictureFormat& format)
      : graph_(graph), store_(store), plan_(make_plan(graph, format, store.device)), early_(graph, plan_) {}

  [[nodiscard]] std::size_t picture_bytes() const override { return early_.bytes; }
  [[nodiscard]] std::size_t own_bytes() const override { return benches_.size() * arena_bytes(); }

  void condense(Picture& picture) override {
    if (picture.format != plan_.format) {
      return;
    }
    Bench& bench = benches_[turns_++ % benches_.size()];
    const std::lock_guard lock(bench.mutex);
    Buffer results;
    try {
      if (!bench.arena) {
        bench.queue = store_.device.make_queue();
        bench.arena = store_.device.allocate(arena_bytes());
      }
      results = store_.pool.take(early_.bytes);
    } catch (const Error&) {
      return;
    }
    for (std::size_t stage = 0; stage < graph_.stages.size(); ++stage) {
      if (early_.is_early[stage]) {
        run_stage(stage, picture.pixels.get(), bench, results.get());
      }
    }
    bench.queue->finish();
    picture.pixels = std::move(results);
    picture.is_condensed = true;
  }

 private:
  /// Where one picture at a time is worked on.
  struct Bench {
    std::mutex mutex;
    std::unique_ptr<Queue> queue;
    Buffer arena;
  };

  [[nodiscard]] std::size_t arena_bytes() const {
    return plan_.passes[0].scratch + plan_.passes[0].scratch_bytes;
  }

  void run_stage(std::size_t stage, const std::byte* pixels, Bench& bench, std::byte* results) const {
    const Arena arena{graph_, plan_, bench.arena.get(), 1};
    const SourceState no_state;
    arena.enqueue(stage, {&pixels, 1}, {&no_state, 1}, {}, *bench.queue);
    if (const std::optional<std::size_t> offset = early_.offsets[stage]) {
      const PortData output = arena.output(stage);
      bench.queue->copy(results + *offset, output.memory[0], output.port->bytes());
    }
  }

  const Graph& graph_;
  PictureStore store_;
  const Plan plan_;
  const EarlyStages early_;
  std::array<Bench, 2> benches_;  ///< The device works at one while the host sets up the other.
  std::atomic<std::size_t> turns_ = 0;
};

}  // namespace

EarlyStages::EarlyStages(const Graph& graph, const Plan& plan) : offsets(graph.stages.size()) {
  BlockLayout layout;
  const auto keep = [&](std::size_t stage) {
    if (is_early[stage] && !offsets[stage]) {
      offsets[stage] = layout.add(plan.steps[stage].stage.output.bytes());
    }
  };
  for (std::size_t index = 0; index < graph.stages.size(); ++index) {
    const Graph::Stage& stage = graph.stages[index];
    const auto is_at_hand = [&](const Graph::Input& input) {
      return !input.previous && is_early[input.stage];
    };
    is_early.push_back(plan.steps[index].stage.state_bytes == 0 &&
                       std::ranges::all_of(stage.inputs, is_at_hand));
    if (plan.steps[index].download || stage.type->doubt) {
      keep(index);
    }
    if (!is_early[index]) {
      for (const Graph::Input& input : stage.inputs) {
        keep(input.stage);
      }
    }
  }
  bytes = layout.size();
}

std::unique_ptr<Condenser> make_condenser(const Graph& graph, const PictureStore& store,
                                          const PictureFormat& format) {
  if (graph.passes.size() > 1) {
    return nullptr;  // A later pass starts from the picture again.
  }
  try {
    auto condenser = std::make_unique<GraphCondenser>(graph, store, format);
    return 2 * condenser->picture_bytes() <= format.bytes() ? std::move(condenser) : nullptr;
  } catch (const Error&) {
    return nullptr;  // The engine reports it, when the first frame comes.
  }
}

}  // namespace skysift
