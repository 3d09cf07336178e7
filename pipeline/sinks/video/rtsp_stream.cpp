#include "pipeline/sinks/video/rtsp_stream.h"

#include <fmt/format.h>

#include <cctype>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/media/login_refused.h"
#include "pipeline/threads/pause.h"

namespace skysift::video {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 5s;
constexpr auto kPatienceAtStop = 1s;
/// A file that has fallen further behind goes on from where it is, and does not rush to catch up.
constexpr auto kLongestLag = 500ms;
constexpr std::size_t kLongestLogin = 127;
constexpr std::string_view kSourceField = "{source}";

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = std::isalnum(byte) != 0 || kept.find(letter) != std::string_view::npos;
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string login_of(const CameraAddress& server) {
  return percent_encoded(server.user, "-._~") + ":" + percent_encoded(server.password, "-._~");
}

std::string url_of(const CameraAddress& server) {
  const bool has_login = !server.user.empty() || !server.password.empty();
  return fmt::format("rtsp://{}{}{}", has_login ? login_of(server) + "@" : "", server.host, server.resource);
}

}  // namespace

RtspStream::RtspStream(const CameraAddress& server, const Settings& settings, const Message& first,
                       std::stop_token stop)
    : host_(server.host),
      stop_(std::move(stop)),
      form_(form_of(first)),
      timeline_(first.frame, first.is_live() ? std::nullopt : settings.rate),
      muxer_("rtsp", url_of(server), "cannot publish to rtsp://" + host_, {should_give_up, this}),
      encoder_(settings, first, timeline_, Delay::kNone, muxer_) {
  try {
    talk([&] { muxer_.begin("rtsp_transport=tcp"); });
  } catch (const rtsp::LoginRefused& refusal) {
    if (server.password.find(':') == std::string::npos) {
      throw;
    }
    throw rtsp::LoginRefused(
        fmt::format("{}; some, such as MediaMTX, take no colon in a password", refusal.what()));
  }
  origin_ = Clock::now();
}

void RtspStream::send(const Message& message) {
  const std::int64_t timestamp = timeline_.stamp(message.frame);
  if (!message.is_live()) {
    await_turn(timestamp);
  }
  av::Owned<AVFrame> picture = picture_of(message);
  if (timestamp >= next_key_) {  // So a viewer who joins waits a second at most.
    picture->pict_type = AV_PICTURE_TYPE_I;
    next_key_ = timestamp + av_rescale_q(1, {1, 1}, timeline_.tick());
  }
  encoder_.encode(std::move(picture), timestamp, [&](AVPacket& packet) {
    talk([&] { muxer_.write(encoder_.stream(), packet, timeline_.tick()); });
  });
}

void RtspStream::await_turn(std::int64_t timestamp) {
  const auto offset =
      duration_cast<Clock::duration>(std::chrono::duration<double>(timeline_.seconds(timestamp)));
  origin_ = std::max(origin_, Clock::now() - offset - kLongestLag);
  pause_for(origin_ + offset - Clock::now(), stop_);
}

template <class Use>
void RtspStream::talk(const Use& use) {
  allow_time();
  try {
    use();
  } catch (const rtsp::LoginRefused&) {
    throw;
  } catch (const Error& error) {
    if (!has_given_up_) {
      throw ServerFailure(error.what());
    }
  }
  if (has_given_up_) {  // libavformat reports that as success, or with a misleading cause.
    throw ServerFailure(fmt::format("cannot publish to rtsp://{}: the server does not respond", host_));
  }
}

void RtspStream::allow_time() {
  began_waiting_ = Clock::now();
}

int RtspStream::should_give_up(void* stream) {
  auto& self = *static_cast<RtspStream*>(stream);
  self.has_given_up_ |=
      Clock::now() - self.began_waiting_ > (self.stop_.stop_requested() ? kPatienceAtStop : kPatience);
  return self.has_given_up_ ? 1 : 0;
}

void check_address(const CameraAddress& server) {
  if (login_of(server).size() > kLongestLogin) {
    throw UsageError(
        fmt::format("the URL's login is longer than {} characters once percent-encoded", kLongestLogin));
  }
}

CameraAddress address_for(CameraAddress server, const std::string& source) {
  const std::string name = percent_encoded(source, "-._~/");
  for (std::size_t at = 0; (at = server.resource.find(kSourceField, at)) != std::string::npos;
       at += name.size()) {
    server.resource.replace(at, kSourceField.size(), name);
  }
  return server;
}

}  // namespace skysift::video
