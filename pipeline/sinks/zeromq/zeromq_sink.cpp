#include "pipeline/sinks/zeromq/zeromq_sink.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cstdint>

#include "pipeline/core/error.h"
#include "pipeline/graph/receipts.h"
#include "pipeline/sinks/zeromq/publisher.h"
#include "pipeline/text/describe.h"
#include "pipeline/wire/encode.h"
#include "pipeline/wire/endpoint.h"

namespace skysift {
namespace {

Access access_of(const SinkContext& context) {
  const Options& options = context.options;
  const std::string owner = fmt::format("sink \"{}\"", context.name);
  for (const std::string name : {"secret_key", "allowed_keys"}) {
    if (options.has(name) && options.has(name + "_file")) {
      throw UsageError(fmt::format("{0}: give either {1} or {1}_file", owner, name));
    }
  }

  Access access;
  if (options.has("secret_key")) {
    access.secret = CurveKey(options.text("secret_key"), owner + ": secret_key");
  } else if (options.has("secret_key_file")) {
    access.secret = read_secret_key(options.text("secret_key_file"));
  }
  if (options.has("allowed_keys")) {
    access.allowed = parse_keys(options.text("allowed_keys"), owner + ": allowed_keys");
  } else if (options.has("allowed_keys_file")) {
    access.allowed = read_keys(options.text("allowed_keys_file"));
  }
  if (!access.allowed.empty() && !access.secret) {
    throw UsageError(fmt::format("{}: allowed keys need secret_key or secret_key_file", owner));
  }
  return access;
}

class ZeromqSink final : public Sink, public Receipts {
 public:
  explicit ZeromqSink(const SinkContext& context)
      : publisher_(Endpoint(context.options.text("bind"), Endpoint::Use::kBind), context.stop,
                   access_of(context)),
        subscribers_(context.options.integer("subscribers")) {
    spdlog::info("publishing on {}", publisher_.address());
  }

  void write(const Message& message) override { publish({encode_message(message)}, message.is_live()); }

  /// The ends go out together, so that a subscriber who leaves on seeing the first does not hold up the rest.
  void end(const SourceEnd& end) override {
    std::vector<WireMessage> ends = encode_end(end);
    publish(ends, end.is_live);
    if (!end.is_live) {
      last_ends_ = std::move(ends);
    }
  }

  bool await_last_file_taken() override {
    return !stopped_without_audience_ && publisher_.await_taken(last_ends_);
  }

  void abandon(const std::string& /*source*/) override {}

  void close() override {
    publisher_.close();
    if (!delivered_all()) {
      spdlog::warn("stopped before all messages on {} were delivered", publisher_.address());
    }
  }

  [[nodiscard]] std::string summary() const override {
    if (sent_ + offered_ == 0) {
      return {};
    }
    const std::int64_t missed = publisher_.missed();
    return fmt::format("published {} on {}{}{}", count_of(sent_ + offered_, "message"), publisher_.address(),
                       missed > 0 ? fmt::format(" (slow subscribers missed {})", missed) : "",
                       delivered_all() ? "" : ", but stopped before all were delivered");
  }

 private:
  void publish(const std::vector<WireMessage>& messages, bool is_live) {
    if (is_live) {
      for (const WireMessage& message : messages) {
        publisher_.offer(message);
        ++offered_;
      }
    } else if (!stopped_without_audience_ && await_audience()) {
      for (const WireMessage& message : messages) {
        publisher_.send(message);
        ++sent_;
      }
    } else {
      stopped_without_audience_ = true;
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
  std::int64_t offered_ = 0;  ///< Of cameras, whose thread touches nothing below.
  std::int64_t sent_ = 0;     ///< Of files.
  std::vector<WireMessage> last_ends_;
  bool stopped_without_audience_ = false;
};

}  // namespace

SinkType zeromq_sink_type() {
  return {
      .name = "zeromq",
      .summary = "Publishes messages over ZeroMQ, where files wait for slow subscribers and cameras do not",
      .options =
          {
              {"bind", AnyText{}, "tcp://127.0.0.1:5555", "Where to publish: tcp://HOST:PORT or ipc://PATH"},
              {"subscribers", IntegerRange{0, kMaxConnections}, "1",
               "How many subscribers files wait for before their first message; 0 never waits for one"},
              {.name = "secret_key",
               .domain = AnyText{},
               .default_value = "",
               .help = "Turns CURVE on; give it as ${NAME}",
               .is_secret = true},
              {"secret_key_file", FileName{}, "", "The same from a file, as `skysift keygen` writes it"},
              {.name = "allowed_keys",
               .domain = AnyText{},
               .default_value = "",
               .help = "The public keys of the only subscribers allowed, with spaces between",
               .is_secret = true},  // A key can have the form of a login, and a secret one looks the same.
              {"allowed_keys_file", FileName{}, "", "The same from a file, with a key on each line"},
          },
      .open = [](const SinkContext& context) { return std::make_unique<ZeromqSink>(context); },
  };
}

}  // namespace skysift
