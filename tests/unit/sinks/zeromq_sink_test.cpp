#include "pipeline/sinks/zeromq/zeromq_sink.h"

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <array>
#include <chrono>
#include <future>
#include <thread>

#include "pipeline/sinks/zeromq/publisher.h"
#include "pipeline/wire/subscriber.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

using namespace std::chrono_literals;
using samples::error_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::unique_ptr<Sink> open_publisher(const std::string& endpoint, const std::stop_token& stop = {}) {
  const SinkType type = zeromq_sink_type();
  return type.open({samples::options_of(type, {{"bind", endpoint}}), "", stop});
}

Endpoint bindable(const std::string& text) {
  return {text, Endpoint::Use::kBind};
}

std::string any_endpoint(const std::string& transport, const samples::Folder& folder) {
  return transport == "ipc" ? "ipc://" + (folder / "socket").string() : "tcp://localhost:*";
}

void send_clip(Publisher& publisher, int frames, std::size_t bytes) {
  for (int i = 0; i < frames; ++i) {
    publisher.send(encode_message(samples::message(i, bytes)));
  }
  publisher.send(encode_end(samples::end(frames)).at(0));
  publisher.close();
}

/// The length of the run 0, 1, 2, ... that arrives before the publisher closes.
int count_in_order(Subscriber& subscriber, std::chrono::microseconds pause = {}) {
  int count = 0;
  while (const auto header = subscriber.next({})) {
    count += header->sequence == count ? 1 : 0;
    std::this_thread::sleep_for(pause);
  }
  return count;
}

class PublisherTest : public testing::TestWithParam<std::string> {
 protected:
  samples::Folder folder_;
  std::stop_source stop_;
  Publisher publisher_{bindable(any_endpoint(GetParam(), folder_)), stop_.get_token()};
};

INSTANTIATE_TEST_SUITE_P(Transports, PublisherTest, testing::Values("tcp", "ipc"),
                         [](const auto& test) { return test.param; });

TEST_P(PublisherTest, SlowSubscriberGetsTheTail) {
  for (const std::size_t bytes : {0, 1000, 20'000, 600'000}) {
    const samples::Folder folder;
    Publisher publisher(bindable(any_endpoint(GetParam(), folder)), {});
    Subscriber subscriber(publisher.address(), {});
    ASSERT_TRUE(publisher.await_subscribers(1));
    const std::jthread sender([&] { send_clip(publisher, 100, bytes); });
    EXPECT_EQ(count_in_order(subscriber, 1ms), 101) << bytes;
  }
}

TEST_P(PublisherTest, CountsSubscribersAndNotTopics) {
  const Subscriber first(publisher_.address(), {"a", "b", "c"});
  ASSERT_TRUE(publisher_.await_subscribers(1));
  EXPECT_EQ(publisher_.count_subscribers(), 1);
  const Subscriber second(publisher_.address(), {"a", "b", "c"});
  ASSERT_TRUE(publisher_.await_subscribers(2));
  EXPECT_EQ(publisher_.count_subscribers(), 2);
}

TEST_P(PublisherTest, TopicsSelectWholeNames) {
  Subscriber subscriber(publisher_.address(), {"features", "gray/a.mp4"});
  ASSERT_TRUE(publisher_.await_subscribers(1));
  for (const char* stage : {"features2", "features", "gray"}) {
    for (const char* source : {"a.mp4", "a.mp4.bak"}) {
      publisher_.send(encode_message(samples::message(0, 3, source, stage)));
    }
  }
  publisher_.close();
  std::vector<std::string> topics;
  while (const auto header = subscriber.next({})) {
    topics.push_back(header->topic);
  }
  EXPECT_THAT(topics, ElementsAre("features/a.mp4/", "features/a.mp4.bak/", "gray/a.mp4/"));
}

TEST_P(PublisherTest, FrozenSubscriberThatLeavesFreesTheOthers) {
  std::optional<Subscriber> frozen(std::in_place, publisher_.address(), std::vector<std::string>());
  Subscriber healthy(publisher_.address(), {});
  ASSERT_TRUE(publisher_.await_subscribers(2));
  const std::jthread sender([&] { send_clip(publisher_, 100, 1 << 20); });
  auto count = std::async(std::launch::async, [&] { return count_in_order(healthy); });
  EXPECT_EQ(count.wait_for(300ms), std::future_status::timeout);
  frozen.reset();
  EXPECT_EQ(count.get(), 101);
}

TEST_P(PublisherTest, StopLeavesAFrozenSubscriberBehind) {
  const Subscriber frozen(publisher_.address(), {});
  ASSERT_TRUE(publisher_.await_subscribers(1));
  auto sent = std::async(std::launch::async, [&] { send_clip(publisher_, 100, 1 << 20); });
  EXPECT_EQ(sent.wait_for(300ms), std::future_status::timeout);
  stop_.request_stop();
  sent.get();
  EXPECT_TRUE(publisher_.left_subscribers_behind());
}

TEST_P(PublisherTest, StopStillDeliversToASubscriberThatKeepsUp) {
  Subscriber subscriber(publisher_.address(), {});
  ASSERT_TRUE(publisher_.await_subscribers(1));
  stop_.request_stop();
  send_clip(publisher_, 5, 1000);
  EXPECT_FALSE(publisher_.left_subscribers_behind());
  EXPECT_EQ(count_in_order(subscriber), 6);
}

TEST_P(PublisherTest, SubscriberRefusesAForeignMessage) {
  Subscriber subscriber(publisher_.address(), {});
  ASSERT_TRUE(publisher_.await_subscribers(1));
  publisher_.send({"weather/", "sunny", {}, nullptr});
  EXPECT_EQ(error_of([&] { subscriber.next({}); }),
            publisher_.address() + ": the header is not a MessagePack map");
}

TEST_P(PublisherTest, EndpointInUseIsRefusedAndKeepsWorking) {
  EXPECT_THAT(error_of([&] { open_publisher(publisher_.address()); }),
              AllOf(HasSubstr(publisher_.address()), HasSubstr("already in use")));
  Subscriber subscriber(publisher_.address(), {});
  ASSERT_TRUE(publisher_.await_subscribers(1));
  send_clip(publisher_, 1, 3);
  EXPECT_EQ(count_in_order(subscriber), 2);
}

/// The sequence numbers that arrive before the publisher closes, by topic.
std::map<std::string, std::vector<std::int64_t>> read_all(Subscriber& subscriber) {
  std::map<std::string, std::vector<std::int64_t>> sequences;
  while (const auto header = subscriber.next({})) {
    sequences[header->topic].push_back(header->sequence);
  }
  return sequences;
}

/// Offers bursts of 64 messages, each once `healthy` has got the one before. Returns how many are still held.
std::int64_t offer_bursts(Publisher& publisher, Subscriber& healthy, int bursts, std::size_t bytes) {
  Message message = samples::live_message(0, bytes);
  std::int64_t expected = 0;
  for (int burst = 0; burst < bursts; ++burst) {
    for (int i = 0; i < 64; ++i, ++message.sequence) {
      publisher.offer(encode_message(message));
    }
    while (expected < message.sequence) {
      EXPECT_EQ(healthy.next({}).value().sequence, expected++);
    }
  }
  return message.storage.use_count() - 1;
}

TEST_P(PublisherTest, FrozenSubscriberMissesACameraAloneAndPinsFewBytes) {
  Subscriber frozen(publisher_.address(), {});
  Subscriber healthy(publisher_.address(), {});
  ASSERT_TRUE(publisher_.await_subscribers(2));
  EXPECT_LE(offer_bursts(publisher_, healthy, 5, 1 << 20), 258);
  publisher_.offer(encode_end(samples::live_end(320)).at(0));

  const std::jthread closer([&] { publisher_.close(); });
  const std::vector<std::int64_t> got = read_all(frozen).at("gray/gate/");
  EXPECT_GT(publisher_.missed(), 0);
  EXPECT_EQ(std::ssize(got), 321 - publisher_.missed());
  EXPECT_EQ(got.back(), 320);
}

TEST_P(PublisherTest, FileLosesNothingToASubscriberThatMissesACamera) {
  Subscriber frozen(publisher_.address(), {});
  Subscriber healthy(publisher_.address(), {"gray/gate"});
  ASSERT_TRUE(publisher_.await_subscribers(2));
  EXPECT_LE(offer_bursts(publisher_, healthy, 16, 50'000), 514);
  ASSERT_GT(publisher_.missed(), 0);

  auto sent = std::async(std::launch::async, [&] {
    for (int i = 0; i < 100; ++i) {
      publisher_.send(encode_message(samples::message(i)));
    }
  });
  EXPECT_EQ(sent.wait_for(200ms), std::future_status::timeout);
  offer_bursts(publisher_, healthy, 1, 3);  // The file's wait holds up no camera.

  const std::jthread closer([&] {
    sent.get();
    publisher_.close();
  });
  EXPECT_EQ(read_all(frozen).at("gray/a.mp4/").size(), 100);
}

TEST_P(PublisherTest, SubscriberThatIsFrozenOnACameraHoldsUpNeitherFilesNorAStop) {
  const Subscriber frozen(publisher_.address(), {"gray/gate"});
  Subscriber healthy(publisher_.address(), {});
  ASSERT_TRUE(publisher_.await_subscribers(2));
  offer_bursts(publisher_, healthy, 16, 50'000);
  ASSERT_GT(publisher_.missed(), 0);

  auto sent = std::async(std::launch::async, [&] { send_clip(publisher_, 100, 1000); });
  EXPECT_EQ(count_in_order(healthy), 101);
  stop_.request_stop();
  sent.get();
  EXPECT_TRUE(publisher_.left_subscribers_behind());
}

TEST_P(PublisherTest, SubscriberThatLeavesFreesWhatWasQueued) {
  std::optional<Subscriber> frozen(std::in_place, publisher_.address(), std::vector<std::string>());
  ASSERT_TRUE(publisher_.await_subscribers(1));
  const Message message = samples::live_message(0, 1 << 20);
  for (int i = 0; i < 100; ++i) {
    publisher_.offer(encode_message(message));
  }
  EXPECT_GT(message.storage.use_count(), 1);
  frozen.reset();
  EXPECT_TRUE(samples::eventually([&] { return message.storage.use_count() == 1; }));
}

TEST(Listener, TakesAnInterfaceAndTunesItsConnections) {
  Listener listener(bindable("tcp://lo:*"));
  EXPECT_THAT(listener.address(), testing::StartsWith("tcp://127.0.0.1:"));
  EXPECT_FALSE(listener.is_open_to_other_hosts());

  const Subscriber subscriber(listener.address(), {});
  std::optional<Peer> peer;
  ASSERT_TRUE(samples::eventually([&] { return (peer = listener.accept()).has_value(); }));
  const auto option = [&](int level, int name) {
    int value = -1;
    socklen_t length = sizeof value;
    getsockopt(peer->socket.get(), level, name, &value, &length);
    return value;
  };
  EXPECT_EQ(option(SOL_SOCKET, SO_KEEPALIVE), 1);
  EXPECT_EQ(option(IPPROTO_TCP, TCP_KEEPIDLE), 30);

  std::array<char, 16> algorithm{};
  socklen_t length = algorithm.size();
  ASSERT_EQ(getsockopt(peer->socket.get(), IPPROTO_TCP, TCP_CONGESTION, algorithm.data(), &length), 0);
  EXPECT_STREQ(algorithm.data(), "reno");
}

TEST(Backlog, LendsArraysWithoutCopyingAndCountsThemUntilReturned) {
  Backlog backlog;
  Message message = samples::message(0, 1000);
  const std::weak_ptr<const void> storage = message.storage;
  std::vector<zmq::message_t> parts = backlog.lend(encode_message(message));
  EXPECT_EQ(parts.at(2).data(), message.arrays[0].bytes.data());

  message = {};
  EXPECT_FALSE(storage.expired());
  EXPECT_FALSE(backlog.is_within({1, 1000}));
  EXPECT_FALSE(backlog.is_within({0, 2000}));
  parts.clear();
  EXPECT_TRUE(storage.expired());
  EXPECT_TRUE(backlog.is_within({}));
}

class ZeromqSinkTest : public testing::Test {
 protected:
  samples::Folder folder_;
  std::string endpoint_ = any_endpoint("ipc", folder_);
  std::stop_source stop_;
};

TEST_F(ZeromqSinkTest, ClosesWithoutASubscriberIfNothingWasWritten) {
  const auto sink = open_publisher(endpoint_);
  sink->close();
  EXPECT_EQ(sink->summary(), "");
  EXPECT_THAT(folder_.files(), IsEmpty());
}

TEST_F(ZeromqSinkTest, WaitsForASubscriber) {
  const auto sink = open_publisher(endpoint_);
  auto written = std::async(std::launch::async, [&] { sink->write(samples::message(0)); });
  EXPECT_EQ(written.wait_for(300ms), std::future_status::timeout);
  Subscriber subscriber(endpoint_, {});
  written.get();
  sink->end(samples::end(1));
  sink->close();
  EXPECT_EQ(count_in_order(subscriber), 2);
  EXPECT_EQ(sink->summary(), "published 2 messages on " + endpoint_);
}

TEST_F(ZeromqSinkTest, CameraWaitsForNoSubscriberWhileAFileDoes) {
  const auto sink = open_publisher(endpoint_);
  auto written = std::async(std::launch::async, [&] { sink->write(samples::message(0)); });
  sink->write(samples::live_message(0));
  sink->end(samples::live_end(1));
  EXPECT_EQ(written.wait_for(200ms), std::future_status::timeout);
  Subscriber subscriber(endpoint_, {});
  written.get();
  EXPECT_EQ(subscriber.next({}).value().topic, "gray/a.mp4/");
}

TEST_F(ZeromqSinkTest, StopEndsTheWaitForASubscriber) {
  const auto sink = open_publisher(endpoint_, stop_.get_token());
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(100ms);
    stop_.request_stop();
  });
  sink->write(samples::message(0));
  sink->end(samples::end(1, Status::kStopped));
  sink->close();
  EXPECT_EQ(sink->summary(), "");
}

TEST_F(ZeromqSinkTest, NeverReplacesARegularFile) {
  samples::write_file(folder_ / "socket", "precious");
  EXPECT_THAT(error_of([&] { open_publisher(endpoint_); }), HasSubstr("is not a socket"));
  EXPECT_EQ(samples::read_file(folder_ / "socket"), "precious");
}

TEST_F(ZeromqSinkTest, ReplacesASocketThatNobodyListensOn) {
  ASSERT_EQ(mknod((folder_ / "socket").c_str(), S_IFSOCK | 0600, 0), 0);
  EXPECT_NO_THROW(open_publisher(endpoint_));
}

TEST_F(ZeromqSinkTest, NamesTheCauseOfAnUnusableEndpoint) {
  EXPECT_THAT(error_of([&] { open_publisher(endpoint_ + "/below"); }),
              HasSubstr("No such file or directory"));
  EXPECT_THAT(error_of<UsageError>([&] { open_publisher("5555"); }), HasSubstr("expected tcp://HOST:PORT"));
}

}  // namespace
}  // namespace skysift
