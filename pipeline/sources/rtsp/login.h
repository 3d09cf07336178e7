#pragma once

#include <optional>
#include <string>

#include "pipeline/graph/source_spec.h"
#include "pipeline/sources/rtsp/challenge.h"
#include "pipeline/sources/rtsp/gstreamer.h"

namespace skysift::rtsp {

/// Answers a camera's challenge: by Digest (RFC 7616) or, only if none is offered, by Basic.
///
/// GStreamer's own answers know neither SHA-256 nor `qop`, which newer cameras insist on.
class Login {
 public:
  /// Throws LoginRefused if none can be answered.
  Login(const CameraAddress& camera, const std::vector<Challenge>& challenges);

  /// The Authorization header of the next request.
  std::string authorize(const std::string& method, const std::string& url);

 private:
  struct Digest {
    GChecksumType hash = G_CHECKSUM_MD5;
    std::string realm;
    std::string nonce;
    std::string echo;  ///< The further parameters that go back as they came.
    bool has_qop = false;
  };

  static std::optional<Digest> read_digest(const Challenge& challenge);

  std::string user_;
  std::string password_;
  std::optional<Digest> digest_;
  unsigned requests_ = 0;
};

}  // namespace skysift::rtsp
