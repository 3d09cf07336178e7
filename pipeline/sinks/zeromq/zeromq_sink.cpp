#include "pipeline/sinks/zeromq/zeromq_sink.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cstdint>
#include <utility>

#include "pipeline/sinks/zeromq/publisher.h"
#include "pipeline/wire/encode.h"
#include "pipeline/wire/endpoint.h"
#include "pipeline/wire/text.h"

namespace skysift {
namespace {

class ZeromqSink final : public Sink {
 public:
  explicit ZeromqSink(const SinkContext& context)
      : publisher_(Endpoint(context.options.text("bind"), Endpoint::Use::kBind), context.stop),
        subscribers_(context.options.integer("subscribers")) {
    spdlog::info("publishing on {}", publisher_.address());
  }

  void write(const Message& message) override { publish({encode_message(message)}); }

  /// The ends go out together, so that a subscriber who leaves on seeing the first does not hold up the rest.
  void end(const SourceEnd& end) override { publish(encode_end(end)); }

  void abandon(const std::string& /*source*/) override {}

  void close() override {
    publisher_.close();
    if (!delivered_all()) {
      spdlog::warn("stopped before all messages on {} were delivered", publisher_.address());
    }
  }

  [[nodiscard]] std::string summary() const override {
    if (sent_ == 0) {
      return {};
    }
    return fmt::format("published {} on {}{}", count_of(sent_, "message"), publisher_.address(),
                       delivered_all() ? "" : ", but stopped before all were delivered");
  }

 private:
  void publish(std::vector<WireMessage> messages) {
    if (stopped_without_audience_ || !await_audience()) {
      stopped_without_audience_ = true;
      return;
    }
    for (WireMessage& message : messages) {
      publisher_.send(std::move(message));
      ++sent_;
    }
  }

  /// Returns false if a stop came first.
  bool await_audience() {
    const int present = publisher_.count_subscribers();
    if (subscribers_ == 0 || (sent_ > 0 && present > 0)) {
      return true;
    }
    if (sent_ > 0) {
      spdlog::warn("the last subscriber left; waiting for a subscriber on {}", publisher_.address());
      return publisher_.await_subscribers(1);
    }
    if (present < subscribers_) {
      const std::string whom = subscribers_ == 1 ? "a subscriber" : count_of(subscribers_, "subscriber");
      spdlog::info("waiting for {} on {}", whom, publisher_.address());
    }
    return publisher_.await_subscribers(subscribers_);
  }

  [[nodiscard]] bool delivered_all() const {
    return !stopped_without_audience_ && !publisher_.left_subscribers_behind();
  }

  Publisher publisher_;
  int subscribers_;
  std::int64_t sent_ = 0;
  bool stopped_without_audience_ = false;
};

}  // namespace

SinkType zeromq_sink_type() {
  return {
      .name = "zeromq",
      .summary = "Publishes messages over ZeroMQ, at the pace of the slowest subscriber",
      .options =
          {
              {"bind", AnyText{}, "tcp://127.0.0.1:5555", "Where to publish: tcp://HOST:PORT or ipc://PATH"},
              {"subscribers", IntegerRange{0, 1000}, "1",
               "How many subscribers to wait for before the first message; 0 never waits for one"},
          },
      .open = [](const SinkContext& context) { return std::make_unique<ZeromqSink>(context); },
  };
}

}  // namespace skysift
