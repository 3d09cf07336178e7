#include "pipeline/sources/rtsp/video_track.h"

#include <gmock/gmock.h>

#include "pipeline/core/error.h"

namespace skysift::rtsp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(VideoTrack, IsTheFirstThatCanBeRead) {
  const VideoTrack track = find_video_track(
      "v=0\r\na=control:*\r\n"
      "m=audio 0 RTP/AVP 97\r\na=rtpmap:97 opus/48000\r\na=control:sound\r\n"
      "m=video 0 RTP/AVP 26 98\r\na=rtpmap:98 h264/90000\r\na=control:picture\r\n"
      "a=fmtp:98 packetization-mode=1; sprop-parameter-sets=ZwE=,aAI\r\n");
  EXPECT_THAT(track, testing::FieldsAre(false, 98, ElementsAre(0, 0, 0, 1, 0x67, 1, 0, 0, 0, 1, 0x68, 2),
                                        "picture", "*", testing::IsFalse()));
}

TEST(VideoTrack, HasHevcsParameterSetsInOrder) {
  const VideoTrack track = find_video_track(
      "m=video 0 RTP/AVP 96\na=rtpmap:96 H265/90000\na=fmtp:96 "
      "sprop-pps=RAE=;sprop-sps=QgE=;sprop-vps=QAE=\n");
  EXPECT_TRUE(track.is_hevc);
  EXPECT_THAT(track.parameter_sets,
              ElementsAre(0, 0, 0, 1, 0x40, 1, 0, 0, 0, 1, 0x42, 1, 0, 0, 0, 1, 0x44, 1));
}

TEST(VideoTrack, MayHaveSpacesAroundItsValues) {
  const VideoTrack track =
      find_video_track("a=control: * \nm=video 0 RTP/AVP 96 \na=rtpmap: 96 H264/90000\na=control: track1 \n");
  EXPECT_THAT(track, testing::FieldsAre(false, 96, testing::IsEmpty(), "track1", "*", testing::IsFalse()));
}

TEST(VideoTrack, IsFoundAtTheEndOfTheLargestDescription) {
  std::string formats;
  std::string lines;
  for (int i = 0; i < 3000; ++i) {
    formats += " 1 2 3 4 5";
    lines += "a=rtpmap:0\n";
  }
  const std::string text = "m=video 0 RTP/AVP" + formats + " 96\n" + lines + "a=rtpmap:96 H264/90000\n";
  EXPECT_EQ(find_video_track(text).payload_type, 96);
}

TEST(VideoTrack, IsRefusedWithACause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no video"},
      {"<html>", "no video"},
      {"m=audio 0 RTP/AVP 0\n", "no video"},
      {"m=video 0 RTP/AVP 26 \n", "the video is JPEG;"},
      {"m=video 0 RTP/AVP 96\na=rtpmap:96 MP4V-ES/90000\n", "the video is MP4V-ES;"},
      {"m=video 0 RTP/AVP 96\na=rtpmap:96 \x1b[2J\n", "the video is of RTP type 96;"},
      {"m=video 0 RTP/AVP 96\na=rtpmap:96 H264/90000\na=fmtp:96 packetization-mode=2\n", "decoding order"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { find_video_track(entry.first); }, ThrowsMessage<Error>(HasSubstr(entry.second)));
  }
}

TEST(ControlUrl, StaysOnTheHost) {
  EXPECT_EQ(control_url("cam", "rtsp://cam/live/", "track1"), "rtsp://cam/live/track1");
  EXPECT_EQ(control_url("cam", "rtsp://cam/live?a=1", "track1"), "rtsp://cam/live?a=1/track1");
  EXPECT_EQ(control_url("cam", "rtsp://cam", "track1"), "rtsp://cam/track1");
  EXPECT_EQ(control_url("cam", "rtsp://inner/live/", "*"), "rtsp://cam/live/");
  EXPECT_EQ(control_url("cam", "rtsp://cam/live", "RTSP://other:1/track1"), "rtsp://cam/track1");
  EXPECT_THROW(control_url("cam", ".example/", "track1"), Error);
  EXPECT_THROW(control_url("cam", "rtsp://cam/", "a\rb"), Error);
}

}  // namespace
}  // namespace skysift::rtsp
