#include "pipeline/sources/rtsp/connection.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <system_error>
#include <thread>

#include "pipeline/core/error.h"
#include "pipeline/sources/rtsp/dial.h"

namespace skysift::rtsp {
namespace {

constexpr std::size_t kMaxHeadBytes = std::size_t{16} << 10;
constexpr guint kMaxBodyBytes = 64 << 10;
/// Holds the largest packet, and more than the largest head after it.
constexpr std::size_t kBufferBytes = std::size_t{128} << 10;
/// A packet is framed by a dollar sign, its channel, and two bytes of length.
constexpr std::size_t kFramingBytes = 4;
/// Requests are so small that sending waits only if the camera has long ceased to read. The library
/// counts in whole seconds.
constexpr gint64 kSendMicroseconds = G_USEC_PER_SEC;
constexpr gint64 kNoTimeout = 0;

constexpr const char* kClosed = "the camera closed the connection";
constexpr const char* kNotRtsp = "the camera's answer is not RTSP, or is too large";

/// GLib's first reading of a number makes a locale. A thread that waits for another to do so is left with
/// errno set, and GStreamer then takes a camera's sound answer for a malformed one.
void prepare_reading_numbers() {
  static std::once_flag once;
  std::call_once(once, [] { g_ascii_strtoll("0", nullptr, 10); });
}

}  // namespace

int Reply::status() const {
  GstRTSPStatusCode code = GST_RTSP_STS_INVALID;
  gst_rtsp_message_parse_response(message_.get(), &code, nullptr, nullptr);
  return code;
}

std::string Reply::header(GstRTSPHeaderField field) const {
  std::string joined;
  gchar* value = nullptr;
  for (int i = 0; gst_rtsp_message_get_header(message_.get(), field, &value, i) == GST_RTSP_OK; ++i) {
    joined += fmt::format("{}{}", i == 0 ? "" : ",", value);
  }
  return joined;
}

std::string_view Reply::body() const {
  guint8* data = nullptr;
  guint size = 0;
  gst_rtsp_message_get_body(message_.get(), &data, &size);
  return {reinterpret_cast<const char*>(data), size > 0 ? size - 1 : 0};  // The library adds a null.
}

Connection::Connection(const CameraAddress& camera, const std::stop_token& stop, PacketHandler on_packet)
    : camera_(camera),
      stop_(stop),
      on_packet_(std::move(on_packet)),
      socket_(dial(camera.host, stop)),
      buffer_(kBufferBytes),
      // This wakes whoever waits for the socket, and leaves it fit for a last request.
      on_stop_(stop, [descriptor = g_socket_get_fd(socket())] { ::shutdown(descriptor, SHUT_RD); }) {
  prepare_reading_numbers();
  GstRTSPConnection* created = nullptr;
  if (gst_rtsp_connection_create_from_socket(socket(), camera.host.c_str(), kDefaultPort, nullptr,
                                             &created) != GST_RTSP_OK) {
    throw Error(kClosed);
  }
  rtsp_.reset(created);
  gst_rtsp_connection_set_content_length_limit(rtsp_.get(), kMaxBodyBytes);
}

void Connection::send(const Request& request) {
  GstRTSPMessage* created = nullptr;
  gst_rtsp_message_new_request(&created, request.method, request.url.c_str());
  const Owned<GstRTSPMessage> message(created);
  gst_rtsp_message_add_header(message.get(), GST_RTSP_HDR_USER_AGENT, "skysift");
  for (const auto& [field, value] : request.headers) {
    gst_rtsp_message_add_header(message.get(), field, value.c_str());
  }
  if (login_) {
    const std::string answer = login_->authorize(gst_rtsp_method_as_text(request.method), request.url);
    gst_rtsp_message_add_header(message.get(), GST_RTSP_HDR_AUTHORIZATION, answer.c_str());
  }
  write(*message);
}

void Connection::write(GstRTSPMessage& message) {
  if (gst_rtsp_connection_send_usec(rtsp_.get(), &message, kSendMicroseconds) != GST_RTSP_OK) {
    throw Error(kClosed);
  }
}

// The library would take three system calls for each packet. So packets are taken from the socket here, many
// at a time, and a message is only peeked at, and left there for the library.
std::optional<Reply> Connection::read() {
  g_socket_condition_wait(socket(), G_IO_IN, nullptr, nullptr);
  const Bytes known(buffer_.data(), held_ + receive(buffer_.size() - held_, MSG_PEEK));
  const Bytes rest = known.subspan(handle_packets(known));
  const bool is_message = !rest.empty() && rest[0] != '$';
  if (is_message && rest.size() == known.size()) {
    return read_message(known);
  }
  const std::size_t unfinished = is_message ? 0 : rest.size();
  for (const std::size_t end = known.size() - rest.size() + unfinished; held_ < end;) {
    held_ += receive(end - held_, 0);
  }
  std::memmove(buffer_.data(), rest.data(), unfinished);
  held_ = unfinished;
  return std::nullopt;
}

/// Puts up to `bytes` behind those that are held.
std::size_t Connection::receive(std::size_t bytes, int flags) {
  const ssize_t size = ::recv(g_socket_get_fd(socket()), buffer_.data() + held_, bytes, flags);
  if (size == 0 || stop_.stop_requested() || (size < 0 && errno == ECONNRESET)) {
    throw Error(kClosed);
  }
  if (size < 0 && errno != EAGAIN && errno != EINTR) {
    throw Error("the connection failed: " + std::generic_category().message(errno));
  }
  return std::max<ssize_t>(size, 0);
}

/// Returns how many bytes the whole packets at the start take, with any empty lines among them.
std::size_t Connection::handle_packets(Bytes bytes) const {
  Bytes rest = bytes;
  while (!rest.empty()) {
    if (rest[0] == '\r' || rest[0] == '\n') {
      rest = rest.subspan(1);
      continue;
    }
    if (rest[0] != '$' || rest.size() < kFramingBytes) {
      break;
    }
    const std::size_t size = big_endian(rest.subspan(2, 2));
    if (rest.size() < kFramingBytes + size) {
      break;
    }
    on_packet_(rest[1], rest.subspan(kFramingBytes, size));
    rest = rest.subspan(kFramingBytes + size);
  }
  return bytes.size() - rest.size();
}

std::optional<Reply> Connection::read_message(Bytes known) {
  // The library sets no limit on headers, so it gets the message only once their end is in sight.
  const std::string_view start(reinterpret_cast<const char*>(known.data()),
                               std::min(known.size(), kMaxHeadBytes));
  const std::size_t head_bytes = std::min(start.find("\r\n\r\n"), start.find("\n\n"));
  if (head_bytes == std::string_view::npos) {
    if (start.size() == kMaxHeadBytes) {
      throw Error(kNotRtsp);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // Peeking has left the socket readable.
    return std::nullopt;
  }

  GstRTSPMessage* created = nullptr;
  gst_rtsp_message_new(&created);
  Owned<GstRTSPMessage> message(created);
  const GstRTSPResult result = gst_rtsp_connection_receive_usec(rtsp_.get(), message.get(), kNoTimeout);
  if (result != GST_RTSP_OK) {
    throw Error(result == GST_RTSP_EEOF ? kClosed : kNotRtsp);
  }
  if (message->type == GST_RTSP_MESSAGE_RESPONSE) {
    return Reply(std::move(message), start.substr(0, head_bytes));
  }
  if (message->type != GST_RTSP_MESSAGE_REQUEST) {
    throw Error(kNotRtsp);
  }
  // Some servers ask, to see whether their client is alive.
  gst_rtsp_message_new_response(&created, GST_RTSP_STS_OK, nullptr, message.get());
  write(*Owned<GstRTSPMessage>(created));
  return std::nullopt;
}

void Connection::log_in(const Reply& refusal) {
  login_ = Login(camera_, refusal.challenges());
}

std::chrono::microseconds Connection::session_timeout() const {
  gst_rtsp_connection_reset_timeout(rtsp_.get());
  return std::chrono::microseconds(gst_rtsp_connection_next_timeout_usec(rtsp_.get()));
}

}  // namespace skysift::rtsp
