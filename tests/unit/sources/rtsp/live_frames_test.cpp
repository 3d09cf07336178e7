#include "pipeline/sources/rtsp/live_frames.h"

#include <gmock/gmock.h>

#include "pipeline/core/host_device.h"
#include "pipeline/media/demuxer.h"
#include "tests/unit/sources/clips.h"
#include "tests/unit/sources/stand_in_hardware.h"

namespace skysift::rtsp {
namespace {

using clips::kFrames;
using clips::kGop;
using Hashes = std::vector<std::size_t>;

struct Tally final : StreamReceiver {
  void expect(std::int64_t /*frames*/) override {}
  void receive(Frame frame) override {
    EXPECT_EQ(frame.info.index, pictures.size());
    const auto* pixels = reinterpret_cast<const char*>(frame.picture.pixels.get());
    pictures.push_back(std::hash<std::string_view>()({pixels, frame.picture.format.bytes()}));
    infos.push_back(frame.info);
  }
  void damaged(const std::filesystem::path& /*file*/, const std::string& /*cause*/) override { ++damages; }
  void connected() override { ++connections; }
  void disconnected(const std::string& /*cause*/) override {}
  void dropped() override { ++drops; }

  Hashes pictures;
  std::vector<FrameInfo> infos;
  int damages = 0;
  int connections = 0;
  int drops = 0;
};

/// The clips have B-frames, and their parameter sets are given as an SDP would give them.
struct LiveFramesTest : testing::TestWithParam<std::string> {
  void SetUp() override {
    const std::filesystem::path path = clips::named(GetParam());
    read_video({"file", path, {}, 0, {}}, {context.store, budget, nullptr}, file);
    Demuxer demuxer(path, [](const std::string& cause) { FAIL() << cause; });
    const AVCodecParameters& stream = demuxer.parameters();
    track.is_hevc = stream.codec_id == AV_CODEC_ID_HEVC;
    track.parameter_sets.assign(stream.extradata, stream.extradata + stream.extradata_size);
    while (const av::Owned<AVPacket> packet = demuxer.read()) {
      const std::int64_t ticks =
          packet->pts * RtpTimeline::kTicksPerSecond / demuxer.traits().tick_denominator;
      const Bytes bytes = av::bytes_of(*packet);
      entries.push_back({{{bytes.begin(), bytes.end()}, static_cast<std::uint32_t>(ticks), false, {}}});
    }
  }

  /// Each picture arrives when it is due to be shown.
  void play(Clock::time_point start = Clock::now()) {
    frames.begin_connection(track);
    for (Backlog::Entry& entry : entries) {
      entry.unit.arrival = start + std::chrono::milliseconds(entry.unit.timestamp / 90);
      frames.add(entry);
    }
    frames.end_connection();
  }

  /// Checks that the frames are the file's, with one stretch left out that ends at the key frame `resumed`.
  void expect_resumed_at(int resumed) {
    const int before = static_cast<int>(live.pictures.size()) - (kFrames - resumed);
    ASSERT_GE(before, 0);
    EXPECT_LT(before, resumed);
    EXPECT_THAT(Hashes(live.pictures.begin(), live.pictures.begin() + before),
                testing::IsSubsetOf(file.pictures.data(), resumed));
    EXPECT_EQ(Hashes(live.pictures.begin() + before, live.pictures.end()),
              Hashes(file.pictures.begin() + resumed, file.pictures.end()));
  }

  std::unique_ptr<Device> device = make_host_device();
  BufferPool pool{*device, 1 << 20};
  DecodeBudget budget{{.sessions = 1, .cores = 4, .bytes = 1 << 30}, /*readers=*/1};
  StandInHardware hardware;
  ReadContext context{{*device, pool, /*keep_color=*/true}, budget, &hardware};
  Tally file;
  Tally live;
  LiveFrames frames{"gate", context, live};
  VideoTrack track;
  std::vector<Backlog::Entry> entries;
};

TEST_P(LiveFramesTest, OneHardwareSessionGivesEveryFrameWithItsArrival) {
  play();
  ASSERT_EQ(live.pictures, file.pictures);
  EXPECT_EQ(hardware.opened, 1);
  EXPECT_EQ(hardware.closed, 1);
  EXPECT_EQ(hardware.pieces, 1);
  EXPECT_EQ(hardware.packets, kFrames);
  EXPECT_EQ(hardware.gaps, 0);
  for (std::size_t frame = 1; frame < live.infos.size(); ++frame) {
    const std::chrono::duration<double> step =
        live.infos[frame].received.value() - live.infos[frame - 1].received.value();
    EXPECT_NEAR(step.count(), 0.04, 0.01) << frame;
  }
}

TEST_P(LiveFramesTest, SoftwareTakesOverAtAnObjection) {
  hardware.objection_to_all = "too large";
  play();
  EXPECT_EQ(live.pictures, file.pictures);
  EXPECT_EQ(hardware.opened, 0);
}

TEST_P(LiveFramesTest, SoftwareTakesOverAtOnceIfNoSessionOpensOrStarts) {
  hardware.packets_allowed = 0;
  play();
  EXPECT_EQ(live.pictures, file.pictures);
  hardware.sessions_allowed = 0;
  play();
  EXPECT_EQ(live.pictures.size(), 2 * kFrames);
  EXPECT_EQ(hardware.refusals, 2);
}

TEST_P(LiveFramesTest, SoftwareTakesOverAtTheKeyFrameAfterARefusal) {
  hardware.packets_allowed = kGop + 3;
  play();
  expect_resumed_at(2 * kGop);
  EXPECT_EQ(hardware.opened, 1);
}

TEST_P(LiveFramesTest, JoiningLateIsNotDamage) {
  entries.erase(entries.begin(), entries.begin() + 3);
  entries.front().unit.follows_loss = true;
  play();
  EXPECT_EQ(live.pictures, Hashes(file.pictures.begin() + kGop, file.pictures.end()));
  EXPECT_EQ(live.damages + live.drops, 0);
}

TEST_P(LiveFramesTest, LossIsDamage) {
  entries.erase(entries.begin() + kGop + 3)->unit.follows_loss = true;
  play();
  expect_resumed_at(2 * kGop);
  EXPECT_EQ(live.damages, 1);
  EXPECT_EQ(live.drops, 0);
}

TEST_P(LiveFramesTest, FallingBehindIsCountedAndIsNotDamage) {
  context.hardware = nullptr;
  entries.erase(entries.begin() + kGop + 3, entries.begin() + kGop + 5)->dropped_before = 2;
  play();
  expect_resumed_at(2 * kGop);
  EXPECT_EQ(live.damages, 0);
  EXPECT_EQ(live.drops + live.pictures.size(), kFrames);
}

TEST_P(LiveFramesTest, NumbersAndTimesGoOnAcrossConnections) {
  const Clock::time_point start = Clock::now();
  play(start);
  play(start + std::chrono::hours(1));
  ASSERT_EQ(live.infos.size(), 2 * kFrames);
  EXPECT_EQ(live.connections, 2);
  EXPECT_EQ(live.infos[0].time, 0);
  EXPECT_NEAR(live.infos[kFrames].time, 3600, 0.2);
  EXPECT_NEAR(live.infos[kFrames + 25].time - live.infos[kFrames].time, 1, 1e-6);
}

INSTANTIATE_TEST_SUITE_P(Clips, LiveFramesTest,
                         testing::Values("h264.mp4", "h264_open_gop.mp4", "hevc.mp4", "hevc_open_gop.mp4"));

}  // namespace
}  // namespace skysift::rtsp
