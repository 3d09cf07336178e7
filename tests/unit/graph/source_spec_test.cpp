#include "pipeline/graph/source_spec.h"

#include <gmock/gmock.h>

#include "tests/unit/graph/usage_error.h"

namespace skysift {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

/// `written` is the URL with its ${NAME}s, if it had any.
SourceSpec source_at(const std::string& url, const std::string& written = "") {
  NodeSpec node;
  node.name = {"gate", "graph.yaml:2"};
  node.settings.push_back({{"url", "graph.yaml:3"}, {url, "graph.yaml:3", written}});
  return resolve_source(node);
}

CameraAddress camera_at(const std::string& url, const std::string& written = "") {
  return source_at(url, written).camera.value();
}

auto has_parts(const std::string& host, const std::string& resource, const std::string& user = "",
               const std::string& password = "") {
  return FieldsAre(host, resource, user, password, /*timeout=*/10, /*udp=*/false);
}

TEST(CameraUrl, IsTakenApart) {
  EXPECT_THAT(camera_at("rtsp://cam"), has_parts("cam", ""));
  EXPECT_THAT(camera_at("RTSP://cam:8554/a%20b?c=1"), has_parts("cam:8554", "/a%20b?c=1"));
  EXPECT_THAT(camera_at("rtsp://cam?channel=1"), has_parts("cam", "?channel=1"));
  EXPECT_THAT(camera_at("rtsp://me@[::1]:554/live"), has_parts("[::1]:554", "/live", "me"));
}

TEST(CameraUrl, TypedPasswordMayBeRawOrEncoded) {
  EXPECT_THAT(camera_at("rtsp://me:a@:/?# %z@cam/live"), has_parts("cam", "/live", "me", "a@:/?# %z"));
  EXPECT_THAT(camera_at("rtsp://m%40e:%25%2f%4@cam/live"), has_parts("cam", "/live", "m@e", "%/%4"));
  EXPECT_THAT(camera_at("rtsp://me:%41@cam/live", "${URL}"), has_parts("cam", "/live", "me", "A"));
}

TEST(CameraUrl, PasswordFromTheEnvironmentIsTakenAsItIs) {
  EXPECT_THAT(camera_at("rtsp://me:12/%41@x@cam/live", "rtsp://me:${P}@cam/live"),
              has_parts("cam", "/live", "me", "12/%41@x"));
  EXPECT_THAT(camera_at("rtsp://me:%41@x@cam/live", "rtsp://me:${P}@${HOST}/live"),
              has_parts("cam", "/live", "me", "%41@x"));
}

TEST(CameraUrl, PasswordInTheQueryDoesNotBecomeTheHost) {
  EXPECT_THAT(camera_at("rtsp://cam:554/live?key=a@secret", "rtsp://cam:554/live?key=${P}"),
              has_parts("cam:554", "/live?key=a@secret"));
  EXPECT_THAT(camera_at("rtsp://me:x@cam/live?key=a@secret", "rtsp://me:x@cam/live?key=${P}"),
              has_parts("cam", "/live?key=a@secret", "me", "x"));
}

TEST(CameraUrl, IsRefusedWithoutBeingShown) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"http://me:secret@cam/", "must begin with rtsp://"},
      {"rtsps://me:secret@cam/", "must begin with rtsp://"},
      {"rtsp://me:secret@/live", "not of the form"},
      {"rtsp://me:secret@:554/live", "not of the form"},
      {"rtsp://me:secret/live", "not of the form"},
      {"rtsp://me:secret@cam:65536/", "not of the form"},
      {"rtsp://me:secret@cam:/", "not of the form"},
      {"rtsp://cam/secret\r\nCSeq:1", "control character"},
      {"rtsp://cam/live?key=a@secret", "%40"},
      {"rtsp://cam:554/live?key=a@secret", "%40"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(usage_error_of([&] { source_at(entry.first); }),
                AllOf(HasSubstr("graph.yaml:3"), HasSubstr(entry.second), Not(HasSubstr("secret"))))
        << entry.first;
  }
}

TEST(CameraUrl, ShowsOnlyWhatCannotBeALogin) {
  EXPECT_EQ(source_at("rtsp://me:secret@cam:8554/secret").location(), "rtsp://cam:8554");
  EXPECT_EQ(camera_name(camera_at("rtsp://me:secret@10.0.0.7:554/live/main/?key=secret")),
            "10_0_0_7_554_live_main");
  EXPECT_EQ(camera_name(camera_at("rtsp://cam/user=me&password=secret")), "cam");
  EXPECT_EQ(camera_name(camera_at("rtsp://cam:7447/tQxkBzWpLmRvHcNd")), "cam_7447");
  EXPECT_EQ(camera_name(camera_at("rtsp://cam/h264Preview_01_main")), "cam_h264Preview_01_main");
}

}  // namespace
}  // namespace skysift
