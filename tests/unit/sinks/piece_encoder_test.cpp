#include "pipeline/sinks/video/piece_encoder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/sinks/video/software_encoder.h"

namespace skysift::video {
namespace {

constexpr int kPiece = PieceEncoder::kPiecePictures;
constexpr PictureForm kPieceForm{{48, 32}, AV_PIX_FMT_YUV420P, {}};
constexpr std::size_t kAmpleBytes = std::size_t{1} << 30;

struct CodedPicture {
  std::int64_t pts;
  std::int64_t dts;
  bool is_key;
  std::vector<std::uint8_t> bytes;

  bool operator==(const CodedPicture&) const = default;
};

av::Owned<AVCodecContext> open_x264() {
  Settings settings;
  settings.quality = 20;
  settings.preset = "veryfast";
  return open_software_encoder(settings, {kPieceForm, {1, 1000}, {30, 1}}, Delay::kAny, /*is_live=*/false);
}

/// Ever further apart.
std::int64_t timestamp_at(std::int64_t index) {
  return 30 * index + index * index / 40;
}

/// A still scene of noise, with a cut to another at the first piece's last picture.
av::Owned<AVFrame> noise_at(int index) {
  av::Owned<AVFrame> picture = black_picture(kPieceForm);
  std::minstd_rand random(index < kPiece - 1 ? 1 : 2);
  std::generate_n(picture->data[0], picture->linesize[0] * picture->height, random);
  picture->pts = timestamp_at(index);
  return picture;
}

std::vector<CodedPicture> encode_in_pieces(int count, PiecesAhead& ahead) {
  std::vector<CodedPicture> coded;
  const auto keep = [&](AVPacket& packet) {
    coded.push_back({packet.pts,
                     packet.dts,
                     (packet.flags & AV_PKT_FLAG_KEY) != 0,
                     {packet.data, packet.data + packet.size}});
  };
  PieceEncoder encoder(open_x264(), open_x264, ahead);
  for (int index = 0; index < count; ++index) {
    encoder.encode(noise_at(index), keep);
  }
  encoder.drain(keep);
  return coded;
}

TEST(PieceEncoder, DoesNotSuitSlowPresets) {
  EXPECT_TRUE(PieceEncoder::suits(*open_x264(), "medium"));
  EXPECT_FALSE(PieceEncoder::suits(*open_x264(), "slow"));
}

TEST(PieceEncoder, TheRoomAheadLeavesNoTrace) {
  PiecesAhead none(0, 0);
  const std::vector<CodedPicture> in_turn = encode_in_pieces(3 * kPiece + 7, none);
  for (const int pieces : {1, 2, 4}) {
    PiecesAhead ahead(pieces, kAmpleBytes);
    EXPECT_TRUE(encode_in_pieces(3 * kPiece + 7, ahead) == in_turn) << pieces;
  }
}

TEST(PieceEncoder, EveryPictureIsDecodedInOrderAndBeforeItIsShown) {
  PiecesAhead ahead(2, kAmpleBytes);
  for (const int count : {0, 1, 2, 3, kPiece, kPiece + 1, kPiece + 2, 2 * kPiece + 3}) {
    std::vector<CodedPicture> coded = encode_in_pieces(count, ahead);
    ASSERT_EQ(std::ssize(coded), count);
    for (int index = 0; index < count; ++index) {
      ASSERT_LE(coded[index].dts, coded[index].pts) << count;
      ASSERT_TRUE(index == 0 || coded[index - 1].dts < coded[index].dts) << count;
    }
    std::ranges::sort(coded, {}, &CodedPicture::pts);
    for (int index = 0; index < count; ++index) {
      ASSERT_EQ(coded[index].pts, timestamp_at(index));
      ASSERT_EQ(coded[index].is_key, index % kPiece == 0) << index;
    }
  }
}

TEST(PieceEncoder, AFailureIsPassedOnAndGivesTheRoomBack) {
  const auto open_drained = [] {
    av::Owned<AVCodecContext> codec = open_x264();
    avcodec_send_frame(codec.get(), nullptr);
    return codec;
  };
  const auto ignore = [](AVPacket& /*packet*/) {};
  for (const int pieces : {0, 1}) {
    PiecesAhead ahead(pieces, kAmpleBytes);
    const auto encode = [&] {
      PieceEncoder encoder(open_x264(), open_drained, ahead);
      for (int index = 0; index < kPiece + 20; ++index) {
        encoder.encode(noise_at(index), ignore);
      }
      encoder.drain(ignore);
    };
    EXPECT_THROW(encode(), Error);
    EXPECT_EQ(ahead.try_enter(kAmpleBytes / 2) != nullptr, pieces > 0);
  }
}

TEST(PiecesAhead, BoundsBothPiecesAndBytes) {
  PiecesAhead ahead(3, 100);
  std::shared_ptr<void> first = ahead.try_enter(50);
  const std::shared_ptr<void> second = ahead.try_enter(10);
  ASSERT_TRUE(first && second);
  EXPECT_FALSE(ahead.try_enter(41));
  const std::shared_ptr<void> third = ahead.try_enter(1);
  EXPECT_TRUE(third);
  EXPECT_FALSE(ahead.try_enter(1));
  first.reset();
  EXPECT_TRUE(ahead.try_enter(50));
}

TEST(PiecesAhead, HasNoRoomForAPieceThatWouldBeAlone) {
  EXPECT_FALSE(PiecesAhead(3, 100).try_enter(51));
}

}  // namespace
}  // namespace skysift::video
