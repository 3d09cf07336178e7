#include "pipeline/run/slot.h"

#include <algorithm>
#include <utility>

#include "pipeline/graph/passes.h"

namespace skysift {
namespace {

bool carries_alike(const Plan& a, const Plan& b, std::size_t pass) {
  const auto are_alike = [pass](const Plan::Step& first, const Plan::Step& second) {
    return first.pass != pass ||
           (first.stage.state_bytes == 0 && second.stage.state_bytes == 0 &&
            (!first.previous || first.stage.output.arrays() == second.stage.output.arrays()));
  };
  return a.format == b.format || std::ranges::equal(a.steps, b.steps, are_alike);
}

}  // namespace

Slot::Slot(const Graph& graph, Device& device, BufferPool& carries, bool timed)
    : graph_(graph),
      device_(device),
      carries_(carries),
      stills_skip_first_pass_(stills_skip_first_pass(graph)),
      queue_(device.make_queue()),
      timing_(timed ? 2 * graph.stages.size() : 0) {
  std::ranges::generate(timing_, [&] { return device.make_event(); });
}

void Slot::prepare(std::shared_ptr<const Plan> plan, const WorkItem& first) {
  const auto grow = [&](MemoryBlock& block, std::size_t bytes, Buffer (Device::*allocate)(std::size_t)) {
    if (block.bytes < bytes || block.bytes > std::max(2 * bytes, device_.limits().batch_bytes / 2)) {
      block = {};  // The old memory goes first, so that both need not fit.
      block = {(device_.*allocate)(bytes), bytes};
    }
  };
  grow(arena_, plan->arena_bytes, &Device::allocate);
  if (!device_.is_host()) {
    grow(staging_, plan->staging_bytes, &Device::allocate_staging);
    downloads_ = staging_.memory.get();
  }
  plan_ = std::move(plan);
  pass_ = first.pass;
  is_skipping_ = skips(first);
  early_ = first.frame->picture.is_condensed ? std::optional(EarlyStages(graph_, *plan_)) : std::nullopt;
}

bool Slot::skips(const WorkItem& item) const {
  return item.pass == 0 && stills_skip_first_pass_ && is_still(*item.frame);
}

bool Slot::has_room_for(const WorkItem& item) const {
  return item.frame->picture.format == plan_->format && item.pass == pass_ && skips(item) == is_skipping_ &&
         item.frame->picture.is_condensed == is_condensed() &&
         std::ssize(entries_) < plan_->passes[pass_].batch_frames;
}

void Slot::add(const WorkItem& item) {
  item.source->carries.resize(graph_.passes.size());
  std::shared_ptr<Carry>& carry = item.source->carries[pass_];
  if (!carry || carry->connection != item.connection || !carries_alike(*carry->plan, *plan_, pass_)) {
    std::vector<Buffer> outputs(plan_->steps.size());
    std::vector<Buffer> states(plan_->steps.size());
    for (const std::size_t stage : graph_.passes[pass_].stages) {
      const Plan::Step& step = plan_->steps[stage];
      outputs[stage] = step.previous ? carries_.take(step.stage.output.bytes()) : nullptr;
      states[stage] = step.stage.state_bytes > 0 ? carries_.take(step.stage.state_bytes) : nullptr;
    }
    carry = std::make_shared<Carry>(Carry{plan_, item.connection, std::move(outputs), std::move(states)});
  }
  const std::int64_t previous_frame = std::exchange(carry->last_frame, item.frame->info.index);
  pictures_.push_back(item.frame->picture.pixels.get());
  directions_.push_back(item.direction);
  entries_.push_back({item.source, item.frame, carry, carry->frames++, previous_frame});
}

std::span<const std::size_t> Slot::stages() const {
  return entries_.empty() || is_skipping_ ? std::span<const std::size_t>() : graph_.passes[pass_].stages;
}

void Slot::start(std::span<const std::unique_ptr<Event>> carried) {
  for (const std::size_t stage : stages()) {
    const Plan::Step& step = plan_->steps[stage];
    const bool has_state = step.stage.state_bytes > 0;
    if (has_state) {
      queue_->wait(*carried[stage]);
    }
    if (early_ && early_->is_early[stage]) {
      restore_output(stage);
    } else {
      run_stage(stage);
    }
    if (step.previous) {
      queue_->wait(*carried[stage]);
      gather_previous(stage);
    }
    if (has_state || step.previous) {
      queue_->record(*carried[stage]);
    }
    if (step.download && !device_.is_host()) {
      const std::size_t bytes = entries_.size() * step.stage.output.bytes();
      queue_->copy(results(stage).memory[0], output(stage).memory[0], bytes);
      downloaded_bytes_ += bytes;
    }
  }
}

// A small batch is not worth one of the few spares, and it shows that the engine has time for copies.
// No camera is to wait while a spare is pinned.
void Slot::lend_results(StagingPool& spares) {
  const bool is_well_filled = downloaded_bytes_ > staging_.bytes / 4;
  const auto is_live = [](const Entry& entry) { return entry.source->input().is_live; };
  if (is_well_filled && std::ranges::none_of(entries_, is_live)) {
    loan_ = spares.lend(staging_);
  }
}

void Slot::run_stage(std::size_t stage) {
  gather_states(stage);
  if (!timing_.empty()) {
    queue_->record(*timing_[2 * stage]);
  }
  laid_out(arena_.memory.get()).enqueue(stage, pictures_, states_, directions_, *queue_);
  if (!timing_.empty()) {
    queue_->record(*timing_[2 * stage + 1]);
  }
}

void Slot::restore_output(std::size_t stage) {
  if (const std::optional<std::size_t> offset = early_.value().offsets[stage]) {
    const PortData data = output(stage);
    for (int frame = 0; frame < std::ssize(pictures_); ++frame) {
      queue_->copy(data.memory[frame], pictures_[frame] + *offset, data.port->bytes());
    }
  }
}

void Slot::gather_states(std::size_t stage) {
  states_.clear();
  // Until a stage has all of its history, its inputs are made up, and must leave no trace in its state.
  for (const Entry& entry : entries_) {
    const bool is_fresh = entry.predecessors <= graph_.stages[stage].history || is_still(*entry.frame);
    states_.push_back({entry.carry->states[stage].get(), is_fresh});
  }
}

// Each frame's predecessor is copied beside it, so that stages see two plain batches and keep no state.
void Slot::gather_previous(std::size_t stage) {
  const Plan::Step& step = plan_->steps[stage];
  const std::size_t bytes = step.stage.output.bytes();
  const Strided<std::byte> current = output(stage).memory;
  const Strided<std::byte> previous = laid_out(arena_.memory.get()).previous(stage).memory;

  // A run is of neighbours from one source, whose predecessors move in one piece.
  for (int first = 0, last = 0; first < std::ssize(entries_); first = ++last) {
    const Entry& entry = entries_[first];
    while (last + 1 < std::ssize(entries_) && entries_[last + 1].carry == entry.carry) {
      ++last;
    }
    int before = first - 1;
    while (before >= 0 && entries_[before].carry != entry.carry) {
      --before;
    }
    std::byte* carry = entry.carry->outputs[stage].get();
    if (entry.predecessors == 0) {
      queue_->fill(previous[first], std::byte{0}, bytes);  // What comes of this is not sent.
    } else {
      queue_->copy(previous[first], before >= 0 ? current[before] : carry, bytes);
    }
    if (last > first) {
      queue_->copy(previous[first + 1], current[first], (last - first) * bytes);
    }
    if (entries_[last].predecessors + 1 == entry.carry->frames) {
      queue_->copy(carry, current[last], bytes);
    }
  }
}

Arena Slot::laid_out(std::byte* memory) const {
  return {graph_, *plan_, memory, plan_->passes[pass_].batch_frames};
}

PortData Slot::results(std::size_t stage) const {
  return device_.is_host() ? output(stage)
                           : laid_out(downloads_).at(stage, plan_->steps[stage].download.value());
}

Snapshot::Output Slot::download(std::size_t stage, int frame) {
  const PortData data = output(stage);
  Snapshot::Output copy{*data.port, std::vector<std::byte>(data.port->bytes())};
  queue_->copy(copy.bytes.data(), data.memory[frame], copy.bytes.size());
  queue_->finish();
  return copy;
}

double Slot::stage_seconds(std::size_t stage) const {
  return timing_[2 * stage + 1]->seconds_since(*timing_[2 * stage]);
}

void Slot::release_memory() {
  arena_ = {};
  staging_ = {};
}

void Slot::clear() {
  entries_.clear();
  pictures_.clear();
  directions_.clear();
  early_.reset();
  marks.clear();
  downloaded_bytes_ = 0;
  loan_.reset();
}

}  // namespace skysift
