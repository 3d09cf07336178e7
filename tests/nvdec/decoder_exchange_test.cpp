#include "cuda/nvdec/decoder_exchange.h"

#include <gtest/gtest.h>

#include <array>
#include <set>

#include "pipeline/sources/decoder.h"

namespace skysift::cuda {
namespace {

/// What stands in for the card. A decoder is the address of a number: the engine that it uses.
struct Card {
  std::list<int> decoders;
  int leased = 0;
  bool is_full = false;
} card;

}  // namespace

NvdecApi::NvdecApi() = default;

DecoderPool::Entry DecoderPool::take(const Kind& kind) {
  if (card.is_full) {
    throw HardwareRefusal("out of memory");
  }
  ++card.leased;
  return {&card.decoders.emplace_back(0), kind, kind.shape.coded};
}

void DecoderPool::give_back(const Entry& /*entry*/, const Kind& /*kind*/, bool /*is_sound*/) {
  --card.leased;
}

void DecoderPool::destroy(const std::deque<Entry>& /*entries*/) const {}

namespace {

using namespace std::chrono_literals;

constexpr DecoderPool::Kind kLarge{{cudaVideoCodec_H264, cudaVideoChromaFormat_420, 8, {1920, 1088}}, 4};
constexpr DecoderPool::Kind kSmall{{cudaVideoCodec_H264, cudaVideoChromaFormat_420, 8, {640, 480}}, 4};
constexpr std::size_t kKeyFrameBytes = 200'000;

class DecoderExchangeTest : public testing::Test {
 protected:
  struct Camera {
    Camera(DecoderExchangeTest& test, const DecoderPool::Kind& kind)
        : decoder(std::make_unique<DecoderPool::Lease>(test.pool_, kind)), seat(test.exchange_, kind) {}

    /// Whether it has another decoder after the next IDR picture.
    bool trades() {
      const CUvideodecoder before = decoder->get();
      seat.trade_if_crowded(decoder);
      return decoder->get() != before;
    }

    bool trades_after(DecoderExchange::Duration time, std::size_t bytes = kKeyFrameBytes) {
      seat.note(bytes, time);
      return trades();
    }

    [[nodiscard]] int engine() const { return *static_cast<int*>(decoder->get()); }

    DecoderExchange::Decoder decoder;
    DecoderExchange::Seat seat;
  };

  DecoderExchangeTest() { card = {}; }

  /// Each has had a key frame that took 6 ms.
  void add_cameras(int count, const DecoderPool::Kind& kind = kLarge) {
    for (int i = 0; i < count; ++i) {
      EXPECT_FALSE(cameras_.emplace_back(*this, kind).trades_after(6ms));
    }
  }

  [[nodiscard]] auto spares() const { return card.leased - std::ssize(cameras_); }

  NvdecApi api_;
  DecoderPool pool_{api_, 0};
  DecoderExchange exchange_{pool_};
  std::list<Camera> cameras_;
};

TEST_F(DecoderExchangeTest, KeepsASpareForEveryEightCamerasUpToFourUntilTheLastHasLeft) {
  for (const auto& [cameras, wanted] : {std::pair{7, 0}, {8, 1}, {15, 1}, {16, 2}, {32, 4}, {64, 4}}) {
    add_cameras(cameras - static_cast<int>(cameras_.size()));
    EXPECT_EQ(spares(), wanted) << cameras;
  }
  cameras_.clear();
  EXPECT_EQ(card.leased, 0);
}

TEST_F(DecoderExchangeTest, CamerasOfAnotherKindShareNothing) {
  add_cameras(8);
  add_cameras(7, kSmall);
  EXPECT_EQ(spares(), 1);
  EXPECT_FALSE(cameras_.back().trades_after(50ms));
  EXPECT_TRUE(cameras_.front().trades_after(50ms));
}

TEST_F(DecoderExchangeTest, AFullCardDoesWithoutASpare) {
  add_cameras(7);
  card.is_full = true;
  const DecoderExchange::Seat eighth(exchange_, kLarge);
  EXPECT_EQ(spares(), 0);
  EXPECT_FALSE(cameras_.front().trades_after(50ms));
}

TEST_F(DecoderExchangeTest, OnlyACameraThatHasWaitedTradesAndOnlyOnceForIt) {
  add_cameras(8);
  Camera& camera = cameras_.front();
  EXPECT_FALSE(camera.trades_after(7500us));
  EXPECT_TRUE(camera.trades_after(9ms));
  EXPECT_FALSE(camera.trades());
  EXPECT_FALSE(camera.trades_after(6ms));
  EXPECT_EQ(spares(), 1);
}

TEST_F(DecoderExchangeTest, APictureIsJudgedAgainstTheLargestSinceTheLastChance) {
  add_cameras(8);
  Camera& camera = cameras_.front();
  EXPECT_FALSE(camera.trades_after(20ms, 4 * kKeyFrameBytes));
  for (const auto& [small_one, trades] : {std::pair{7ms, false}, {12ms, true}}) {
    camera.seat.note(kKeyFrameBytes, 6ms);
    EXPECT_EQ(camera.trades_after(small_one, kKeyFrameBytes / 50), trades);
  }
}

TEST_F(DecoderExchangeTest, OnePictureThatWasDoneAtOnceSetsNoStandard) {
  add_cameras(16);
  EXPECT_FALSE(cameras_.front().trades_after(0ms));
  EXPECT_FALSE(cameras_.back().trades_after(6ms));
}

TEST_F(DecoderExchangeTest, CamerasInStepSpreadOverTheEnginesAndThenStay) {
  constexpr int kCameras = 32;
  constexpr int kEngines = kCameras + 4;  // As many as decoders, so that all can find a quiet one.
  add_cameras(kCameras);
  // The decoders are crowded two to an engine, and come back from a trade at some other turn.
  for (int place = 0; int& engine : card.decoders) {
    engine = place++ / 2;
  }
  std::minstd_rand random(1);
  int trades = 1;
  for (int key_frame = 0; key_frame < 500 && trades > 0; ++key_frame) {
    std::array<int, kEngines> queued{};
    trades = 0;
    for (Camera& camera : cameras_) {
      auto* engine = static_cast<int*>(camera.decoder->get());
      if (camera.trades_after(++queued.at(*engine) * 6ms)) {
        *engine = static_cast<int>(random() % kEngines);
        ++trades;
      }
    }
  }
  std::set<int> engines;
  for (const Camera& camera : cameras_) {
    engines.insert(camera.engine());
  }
  EXPECT_EQ(trades, 0);
  EXPECT_EQ(engines.size(), kCameras);
}

}  // namespace
}  // namespace skysift::cuda
