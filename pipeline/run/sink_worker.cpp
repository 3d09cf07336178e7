#include "pipeline/run/sink_worker.h"

#include <algorithm>
#include <utility>

namespace skysift {
namespace {

constexpr std::size_t kQueueBytes = std::size_t{32} << 20;
constexpr std::size_t kQueueMessages = 64;

}  // namespace

SinkWorker::SinkWorker(const Graph::Sink& description, std::unique_ptr<Sink> sink, int sink_count)
    : description_(description),
      sink_(std::move(sink)),
      sink_count_(sink_count),
      queue_(kQueueBytes),
      thread_([this] {
        while (const std::optional<Delivery> delivery = queue_.pop()) {
          deliver(*delivery);
        }
      }) {}

void SinkWorker::push(std::shared_ptr<SourceRun> source, Content content, std::size_t bytes) {
  queue_.push({std::move(source), std::move(content)}, std::max(bytes, kQueueBytes / kQueueMessages));
}

void SinkWorker::deliver(const Delivery& delivery) {
  SourceRun& source = *delivery.source;
  const auto* end = std::get_if<SourceEnd>(&delivery.content);
  if (!failed_.contains(&source)) {
    try {
      if (end != nullptr) {
        sink_->end(*end);
      } else {
        sink_->write(*std::get<std::shared_ptr<const Message>>(delivery.content));
      }
    } catch (const std::exception& error) {
      sink_->abandon(source.input().name);
      failed_.insert(&source);
      if (source.report_sink_failure(description_.name, error.what()) == sink_count_) {
        source.cancel();
      }
    }
  }
  if (end != nullptr) {
    failed_.erase(&source);
  }
}

std::string SinkWorker::close() {
  queue_.close();
  thread_.join();
  sink_->close();
  return sink_->summary();
}

}  // namespace skysift
