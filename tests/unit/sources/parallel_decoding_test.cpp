#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "pipeline/core/host_device.h"
#include "pipeline/sources/reader.h"
#include "tests/unit/sources/clips.h"
#include "tests/unit/sources/stand_in_hardware.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

using clips::kFrames;
using clips::kGop;
using clips::kHiddenFrames;

constexpr std::size_t kMebibyte = std::size_t{1} << 20;
constexpr DecodeBudget::Share kAmple{.sessions = 4, .cores = 1, .bytes = 1024 * kMebibyte};

/// A frame's index, its time, and a hash of its pixels.
using Seen = std::tuple<std::int64_t, double, std::size_t>;

struct Collector final : FrameReceiver {
  void expect(std::int64_t /*frames*/) override {}

  void receive(Frame frame) override {
    if (frame.info.index == fail_at) {
      throw Error("the receiver has had enough");
    }
    const std::string_view pixels(reinterpret_cast<const char*>(frame.picture.pixels.get()),
                                  frame.picture.format.bytes());
    frames.emplace_back(frame.info.index, frame.info.time, std::hash<std::string_view>()(pixels));
  }

  void damaged(const std::filesystem::path& /*file*/, const std::string& cause) override { damage += cause; }

  std::int64_t fail_at = -1;
  std::vector<Seen> frames;
  std::string damage;
};

void read_file_into(Collector& collector, const std::filesystem::path& file, DecodingHardware* hardware,
                    DecodeBudget::Share share = kAmple) {
  const std::unique_ptr<Device> device = make_host_device();
  BufferPool pool(*device, kMebibyte);
  DecodeBudget budget(share, /*readers=*/1);
  const Input input{"clip", file, {}, 0, {}};
  read_video(input, {{*device, pool, /*keep_color=*/true}, budget, hardware}, collector);
}

void read_into(Collector& collector, const std::string& clip, DecodingHardware* hardware,
               DecodeBudget::Share share = kAmple) {
  read_file_into(collector, clips::named(clip), hardware, share);
}

/// Without hardware, these come from one plain decoder.
std::vector<Seen> frames_of(const std::string& clip, DecodingHardware* hardware = nullptr,
                            DecodeBudget::Share share = kAmple) {
  Collector collector;
  read_into(collector, clip, hardware, share);
  EXPECT_EQ(collector.damage, "");
  return collector.frames;
}

struct Coding {
  std::string clip;
  int frames;
  int pieces;
};

void PrintTo(const Coding& coding, std::ostream* out) {
  *out << coding.clip;
}

class DecodingInPieces : public testing::TestWithParam<Coding> {
 protected:
  const std::string& clip = GetParam().clip;
  const std::vector<Seen> plain = frames_of(clip);
  StandInHardware hardware;
};

TEST_P(DecodingInPieces, EqualsOneDecoder) {
  std::set<std::size_t> pictures;
  for (const auto& [index, time, pixels] : plain) {
    pictures.insert(pixels);
  }
  ASSERT_EQ(plain.size(), GetParam().frames);
  ASSERT_EQ(pictures.size(), plain.size()) << "a mix-up of frames that look alike would not show";

  EXPECT_EQ(frames_of(clip, &hardware), plain);
  EXPECT_EQ(hardware.pieces, GetParam().pieces) << "a piece that software took over is not counted";
  EXPECT_EQ(hardware.gaps, 0);
  EXPECT_LE(hardware.opened, std::min(GetParam().pieces, kAmple.sessions));
}

TEST_P(DecodingInPieces, KeepsWithinATightBudget) {
  // A session of such small pictures is reckoned at a little over 24 MiB.
  for (const auto& [sessions, mebibytes, fitting] :
       {std::tuple{1, 1024, 1}, {2, 1024, 2}, {4, 60, 2}, {4, 0, 1}}) {
    StandInHardware limited;
    EXPECT_EQ(frames_of(clip, &limited, {sessions, 1, mebibytes * kMebibyte}), plain);
    EXPECT_LE(limited.opened, std::min(GetParam().pieces, fitting))
        << sessions << " in " << mebibytes << " MiB";
  }
}

TEST_P(DecodingInPieces, GoesOnInSoftwareAfterARefusalInMidPiece) {
  for (const int sessions : {1, 2}) {
    for (const int packets : {0, 7, kGop + 5}) {
      StandInHardware refusing;
      refusing.packets_allowed = packets;
      EXPECT_EQ(frames_of(clip, &refusing, {sessions, 1, kAmple.bytes}), plain)
          << sessions << ", " << packets;
      EXPECT_GT(refusing.refusals, 0);
    }
  }
}

TEST_P(DecodingInPieces, AReceiverThatThrowsEndsEverySession) {
  Collector collector;
  collector.fail_at = kGop + 3;
  EXPECT_EQ(samples::error_of([&] { read_into(collector, clip, &hardware); }), "the receiver has had enough");
  EXPECT_EQ(collector.frames, std::vector(plain.begin(), plain.begin() + collector.fail_at));
  EXPECT_EQ(hardware.closed, hardware.opened);
}

/// The first of the open GOPs of H.264 is short, and is joined to the next.
constexpr int kGops = kFrames / kGop;

INSTANTIATE_TEST_SUITE_P(
    Codings, DecodingInPieces,
    testing::Values(Coding{"h264.mp4", kFrames, kGops}, Coding{"h264.ts", kFrames, kGops},
                    Coding{"h264_all_key_frames.mp4", kFrames, 8},  // Short GOPs are joined.
                    Coding{"h264_open_gop.mp4", kFrames, kGops - 1},
                    Coding{"h264_open_gop.ts", kFrames, kGops - 1},
                    Coding{"h264_open_gop.mkv", kFrames, kGops - 1},
                    Coding{"h264_open_gop.h264", kFrames, 1},  // No timestamps tell which pictures lead.
                    Coding{"h264_edit_list.mp4", kFrames - kHiddenFrames, kGops},
                    Coding{"headers_once.h264", kFrames, kGops}, Coding{"hevc.mp4", kFrames, kGops},
                    Coding{"hevc_open_gop.mp4", kFrames, kGops},
                    Coding{"hevc_leading_pictures.mp4", kFrames, kGops},
                    Coding{"hevc_edit_list.mp4", kFrames - kHiddenFrames, kGops},
                    Coding{"hevc_from_second_gop.mp4", kFrames - kGop - kHiddenFrames, kGops - 1},
                    Coding{"hevc_joined.mp4", kFrames, kGops}, Coding{"headers_once.hevc", kFrames, kGops}),
    [](const testing::TestParamInfo<Coding>& coding) {
      std::string name = coding.param.clip;
      std::ranges::replace(name, '.', '_');
      return name;
    });

TEST(ReadVideo, AGopLongerThanAPieceStaysInOneSession) {
  StandInHardware hardware;
  const std::vector<Seen> frames = frames_of("h264_long_gop.mp4", &hardware);
  EXPECT_EQ(frames.size(), clips::kLongFrames);
  EXPECT_EQ(frames, frames_of("h264_long_gop.mp4"));
  EXPECT_EQ(hardware.pieces, 2);
}

TEST(ReadVideo, ARefusalLateInALongGopLosesNothingSilently) {
  StandInHardware hardware;
  hardware.packets_allowed = 1030;
  Collector collector;
  read_into(collector, "h264_long_gop.mp4", &hardware);
  ASSERT_EQ(hardware.refusals, 1);

  const std::vector<Seen> plain = frames_of("h264_long_gop.mp4");
  EXPECT_EQ(collector.damage.empty(), collector.frames.size() == plain.size()) << collector.frames.size();
  for (const auto& [index, time, pixels] : collector.frames) {
    ASSERT_THAT(plain, testing::Contains(testing::FieldsAre(testing::_, time, pixels))) << index;
  }
}

TEST(ReadVideo, SessionsThatCannotBeOpenedAreReplacedBySoftware) {
  StandInHardware hardware;
  hardware.sessions_allowed = 0;
  EXPECT_EQ(frames_of("hevc_open_gop.mp4", &hardware), frames_of("hevc_open_gop.mp4"));
  EXPECT_GT(hardware.refusals, 0);
}

TEST(ReadVideo, AShortClipGetsNoSessionThatWouldNotPay) {
  StandInHardware hardware;
  hardware.cost = 40'000'000;
  EXPECT_EQ(frames_of("h264.mp4", &hardware).size(), kFrames);
  EXPECT_EQ(hardware.opened, 1);
}

TEST(ReadVideo, DamageThatWasOnlyReadAheadIsNotReported) {
  const samples::Folder folder;
  std::string bytes = samples::read_file(clips::named("h264.mp4"));
  bytes.replace(bytes.size() * 3 / 4, 2000, 2000, '\0');
  samples::write_file(folder / "holed.mp4", bytes);

  StandInHardware hardware;
  Collector whole;
  read_file_into(whole, folder / "holed.mp4", &hardware);
  EXPECT_THAT(whole.damage, testing::HasSubstr("is damaged"));

  Collector beginning;
  beginning.fail_at = 2 * kGop;
  EXPECT_THROW(read_file_into(beginning, folder / "holed.mp4", &hardware), Error);
  EXPECT_EQ(beginning.damage, "");
}

TEST(ReadVideo, SoftwareLosesNothingOfOpenGops) {
  for (const char* clip : {"h264_short_open_gops.mp4", "h264_deep_open_gops.mp4"}) {
    const std::vector<Seen> plain = frames_of(clip);
    StandInHardware objecting;
    objecting.objection_to_all = "too small";
    EXPECT_EQ(frames_of(clip, &objecting), plain) << clip;

    StandInHardware refusing;
    refusing.sessions_allowed = 0;
    EXPECT_EQ(frames_of(clip, &refusing), plain) << clip;
  }
}

TEST(ReadVideo, HardwareKeepsEveryPatternOfReferences) {
  for (const char* clip : {"h264_short_open_gops.mp4", "h264_deep_open_gops.mp4", "h264_refresh.mp4",
                           "hevc_without_b_frames.mp4", "hevc_layers.mp4"}) {
    StandInHardware hardware;
    const std::vector<Seen> frames = frames_of(clip, &hardware);
    EXPECT_EQ(frames, frames_of(clip)) << clip;
    EXPECT_GE(hardware.packets, std::ssize(frames)) << clip;
    EXPECT_EQ(hardware.gaps, 0) << clip;
  }
}

TEST(ReadVideo, TimestampsThatComeAgainAreNotMistakenForThoseReadAhead) {
  const samples::Folder folder;
  const std::string bytes = samples::read_file(clips::named("h264.ts"));
  samples::write_file(folder / "twice.ts", bytes + bytes);
  StandInHardware hardware;
  Collector collector;
  read_file_into(collector, folder / "twice.ts", &hardware,
                 {.sessions = 8, .cores = 1, .bytes = kAmple.bytes});
  EXPECT_EQ(collector.damage, "");
  ASSERT_EQ(collector.frames.size(), 2 * kFrames);
  for (const auto& [index, time, pixels] : collector.frames) {
    ASSERT_NEAR(time, static_cast<double>(index) / 25, 1e-6);
  }
}

TEST(ReadVideo, HardwareThatObjectsIsLeftAlone) {
  StandInHardware hardware;
  hardware.objection_to_all = "too small";
  EXPECT_EQ(frames_of("h264.mp4", &hardware).size(), kFrames);
  EXPECT_EQ(hardware.opened, 0);
}

}  // namespace
}  // namespace skysift
