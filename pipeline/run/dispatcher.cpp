#include "pipeline/run/dispatcher.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstring>

#include "pipeline/core/host_device.h"
#include "pipeline/graph/passes.h"
#include "pipeline/threads/in_parallel.h"

namespace skysift {
namespace {

constexpr std::size_t kIdleStorageBytes = std::size_t{64} << 20;

/// One core copies a large photo more slowly than a GPU makes it.
void copy_in_parts(const std::byte* from, std::span<std::byte> to) {
  constexpr std::size_t kPartBytes = std::size_t{4} << 20;
  static const int threads = std::clamp(available_cores() / 3, 1, 6);
  in_parallel(static_cast<int>(divide_up(to.size(), kPartBytes)), threads, [&](int part, int /*thread*/) {
    const std::size_t offset = part * kPartBytes;
    std::memcpy(&to[offset], from + offset, std::min(kPartBytes, to.size() - offset));
  });
}

/// A message whose arrays lie in `results`.
std::shared_ptr<Message> view_of(const PortData& results, int frame) {
  const Port& port = *results.port;
  auto message = std::make_shared<Message>();
  for (std::size_t index = 0; index < port.arrays().size(); ++index) {
    ArraySpec spec = port.arrays()[index];
    if (port.is_list(index)) {
      spec.shape[0] = *results.length()[frame];
    }
    const std::span<const std::byte> bytes(results.array<std::byte>(index)[frame], spec.bytes());
    message->arrays.push_back({std::move(spec), bytes});
  }
  return message;
}

bool has_overflowed(const PortData& results, int frame) {
  return results.port->length_offset() && *results.length()[frame] < 0;
}

/// What the first stage that doubts its output for a frame says. Unset if none does.
std::optional<std::string> doubt_of(const Graph& graph, Slot& slot, int frame) {
  for (const std::size_t index : slot.stages()) {
    const Graph::Stage& stage = graph.stages[index];
    if (!stage.type->doubt || slot.entries()[frame].predecessors < stage.history) {
      continue;
    }
    Snapshot::Output output = slot.download(index, frame);
    if (const std::optional<std::string> doubt =
            stage.type->doubt({&output.port, {output.bytes.data(), 0}})) {
      return fmt::format("stage \"{}\" {}", stage.name, *doubt);
    }
  }
  return std::nullopt;
}

}  // namespace

Dispatcher::Dispatcher(const Graph& graph, std::deque<SinkWorker>& sinks, Monitor& monitor)
    : graph_(graph),
      sinks_(sinks),
      monitor_(monitor),
      sinks_by_stage_(graph.stages.size()),
      host_(make_host_device()),
      storage_(*host_, kIdleStorageBytes) {
  for (SinkWorker& sink : sinks) {
    for (const std::size_t stage : sink.description().stages) {
      sinks_by_stage_[stage].push_back(&sink);
    }
  }
}

void Dispatcher::publish(Slot& slot, int frame) {
  const Slot::Entry& entry = slot.entries()[frame];
  const FrameInfo& info = entry.frame->info;
  if (entry.source->sequences.empty()) {
    publish_start(entry.source);
  }
  MessageOrder::Parcels parcels = make_messages(slot, frame);
  if (const auto order = orders_.find(entry.source.get()); order != orders_.end()) {
    if (slot.pass() == 0) {
      order->second.expect(0, info.index);
    }
    parcels = order->second.put(slot.pass(), info.index, std::move(parcels));
  }
  send(entry.source, parcels);
  if (slot.pass() == 0) {
    follow_doubts(slot, frame);
    entry.source->count_frame(info);
  }
  take_snapshot(slot, frame);
}

void Dispatcher::follow_doubts(Slot& slot, int frame) {
  const SourceRun& source = *slot.entries()[frame].source;
  const bool is_first = source.frames() == 0;
  if (!is_first && !doubts_.contains(&source)) {
    return;
  }
  const std::optional<std::string> doubt = doubt_of(graph_, slot, frame);
  if (!doubt) {
    doubts_.erase(&source);
    return;
  }
  doubts_[&source] = *doubt;
  if (is_first && source.input().stills.size() != 1) {  // A lone still gets its error at once.
    spdlog::warn("{}: in the first frame, {}", source.input().name, *doubt);
  }
}

void Dispatcher::expect(const WorkItem& item) {
  if (item.frame && !item.source->input().is_live) {
    orders_[item.source.get()].expect(item.pass, item.frame->info.index);
  }
}

void Dispatcher::finish_batch(const Slot& slot) {
  if (monitor_.on_stage_time && !slot.is_condensed()) {
    for (const std::size_t stage : slot.stages()) {
      monitor_.on_stage_time(stage, slot.stage_seconds(stage));
    }
  }
  for (const WorkItem& mark : slot.marks) {
    if (mark.is_end() && ++mark.source->ended_passes == graph_.passes.size()) {
      publish_end(mark.source);
    }
  }
}

MessageOrder::Parcels Dispatcher::make_messages(const Slot& slot, int frame) {
  const Slot::Entry& entry = slot.entries()[frame];
  SourceRun& source = *entry.source;
  MessageOrder::Parcels parcels;
  for (const std::size_t index : slot.stages()) {
    const Graph::Stage& stage = graph_.stages[index];
    if (sinks_by_stage_[index].empty() || entry.predecessors < stage.history) {
      continue;
    }
    const PortData results = slot.results(index);
    if (has_overflowed(results, frame)) {
      source.report_damage(source.input().path,
                           fmt::format("stage \"{}\" found more than it has room for in frame {}", stage.name,
                                       entry.frame->info.index));
      continue;
    }
    const std::shared_ptr<Message> message = view_of(results, frame);
    message->storage = slot.loan() ? slot.loan() : copy_out(*results.port, message->arrays);
    message->stage = stage.name;
    message->kind = stage.kind;
    message->source = source.input().name;
    message->sequence = source.sequences[index]++;
    message->frame = entry.frame->info;
    message->previous_frame = stage.history > 0 ? std::optional(entry.previous_frame) : std::nullopt;
    parcels.push_back({index, message, results.port->bytes()});
  }
  return parcels;
}

void Dispatcher::send(const std::shared_ptr<SourceRun>& source, const MessageOrder::Parcels& parcels) {
  for (const MessageOrder::Parcel& parcel : parcels) {
    for (SinkWorker* sink : sinks_by_stage_[parcel.stage]) {
      sink->push(source, parcel.message, parcel.bytes, camera_burst(graph_, parcel.stage));
    }
  }
}

void Dispatcher::take_snapshot(Slot& slot, int frame) const {
  const Slot::Entry& entry = slot.entries()[frame];
  const auto has_run = [&](std::size_t stage) {
    return std::ranges::count(slot.stages(), stage) > 0 && entry.predecessors >= graph_.stages[stage].history;
  };
  if (!slot.is_condensed() && std::ranges::all_of(monitor_.snapshot_stages, has_run) &&
      entry.source->stats().snapshot_wanted.exchange(false)) {
    Snapshot snapshot{entry.frame->info, {}};
    for (const std::size_t stage : monitor_.snapshot_stages) {
      snapshot.outputs.push_back(slot.download(stage, frame));
    }
    entry.source->stats().set_snapshot(std::make_shared<const Snapshot>(std::move(snapshot)));
  }
}

Buffer Dispatcher::copy_out(const Port& port, std::vector<Array>& arrays) {
  Buffer storage = storage_.take(port.bytes());
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const std::span<std::byte> copy(storage.get() + port.offset(index), arrays[index].bytes.size());
    copy_in_parts(arrays[index].bytes.data(), copy);
    arrays[index].bytes = copy;
  }
  return storage;
}

void Dispatcher::warn_if_too_short(const SourceRun& source) const {
  for (std::size_t stage = 0; stage < graph_.stages.size(); ++stage) {
    const bool has_lacked_frames = graph_.stages[stage].history > 0 && source.sequences[stage] == 0;
    if (!sinks_by_stage_[stage].empty() && !has_lacked_frames) {
      return;
    }
  }
  if (source.status() == Status::kComplete) {
    const bool is_lone_still = source.input().stills.size() == 1;
    spdlog::warn("{}: no result, since the graph needs several frames of one size in a row{}",
                 source.input().name, is_lone_still ? "; to compare stills, give their folder" : "");
  }
}

SourceEnd Dispatcher::end_for(const SinkWorker& sink, const SourceRun& source, Status status) const {
  const Input& input = source.input();
  const std::int64_t frames = static_cast<std::int64_t>(input.kept_stills) + source.frames();
  SourceEnd end{input.name, status, frames, {}, input.is_live};
  for (const std::size_t stage : sink.description().stages) {
    end.topics.push_back({graph_.stages[stage].name, source.sequences[stage]});
  }
  return end;
}

void Dispatcher::publish_start(const std::shared_ptr<SourceRun>& source) {
  const std::size_t kept = source->input().kept_stills;
  source->sequences.assign(graph_.stages.size(), static_cast<std::int64_t>(kept));
  if (kept > 0) {
    for (SinkWorker& sink : sinks_) {
      sink.push(source, SinkWorker::Extension{end_for(sink, *source, Status::kComplete)}, 0);
    }
  }
}

void Dispatcher::publish_end(const std::shared_ptr<SourceRun>& source) {
  if (auto order = orders_.extract(source.get())) {
    send(source, order.mapped().take_all());
  }
  if (source->frames() == 0) {
    return;
  }
  if (const auto doubt = doubts_.extract(source.get())) {
    source->report_damage(source->input().path, doubt.mapped());
  }
  warn_if_too_short(*source);
  for (SinkWorker& sink : sinks_) {
    sink.push(source, end_for(sink, *source, source->status()), 0);
  }
}

}  // namespace skysift
