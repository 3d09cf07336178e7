#include "pipeline/sinks/zeromq/relay.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/sockios.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/sinks/zeromq/ipc_listener.h"
#include "pipeline/text/describe.h"
#include "pipeline/wire/socket_io.h"

namespace skysift {
namespace {

constexpr std::size_t kOutwardBufferBytes = 1 << 20;
constexpr std::size_t kInwardBufferBytes = 4 << 10;  ///< For the handshake and subscriptions.
constexpr std::chrono::seconds kTimeToConnect{10};
constexpr std::byte kStartOfGreeting{0xff};

/// Has `socket` connect to an address that exists for this moment only, and returns the other end.
FileDescriptor connect_privately(zmq::context_t& context, zmq::socket_ref socket) {
  std::random_device random;
  const std::string name = fmt::format("@skysift-{:08x}{:08x}", random(), random());
  const FileDescriptor listener = IpcListener(name).take_socket();
  SocketMonitor monitor(context, socket, ZMQ_EVENT_CONNECTED);
  socket.set(zmq::sockopt::reconnect_ivl, -1);
  socket.connect("ipc://" + name);

  std::optional<SocketMonitor::Event> connected;
  const auto deadline = std::chrono::steady_clock::now() + kTimeToConnect;
  while (!(connected = monitor.next()) && std::chrono::steady_clock::now() < deadline) {
    wait_readable({monitor.socket()}, kTimeToConnect);
  }
  FileDescriptor inner(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connected || !inner || process_behind(inner) != getpid()) {
    throw Error("libzmq did not connect");
  }
  // libzmq's thread also encrypts, so it should not wait for ours. ZMQ_SNDBUF has no effect on ipc.
  widen_ipc_buffer(connected->value);
  return inner;
}

/// Waits for some bytes. There are none once the connection has ended.
std::span<const std::byte> receive(const FileDescriptor& from, std::span<std::byte> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(recv(from.get(), buffer.data(), buffer.size(), 0));
  return buffer.first(count > 0 ? count : 0);
}

bool send_all(const FileDescriptor& to, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count < 0) {
      return false;
    }
    bytes = bytes.subspan(count);
  }
  return true;
}

/// Whether the peer is still there, and has yet to take bytes that were written to `connection`.
bool has_bytes_under_way(const FileDescriptor& connection) {
  pollfd hang_up{connection.get(), POLLRDHUP, 0};
  int bytes = 0;
  return poll(&hang_up, 1, 0) <= 0 && ioctl(connection.get(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

}  // namespace

Relay::Relay(zmq::context_t& context, zmq::socket_ref socket, FileDescriptor peer)
    : peer_(std::move(peer)), inner_(connect_privately(context, socket)) {
  try {
    inward_ = std::jthread([this] { pass_inward(); });
    outward_ = std::jthread([this] { pass_outward(); });
  } catch (const std::system_error& error) {
    shutdown(peer_.get(), SHUT_RDWR);
    throw Error(error.what());
  }
}

Relay::~Relay() {
  shutdown(peer_.get(), SHUT_RDWR);
  shutdown(inner_.get(), SHUT_RDWR);
}

bool Relay::has_caught_up() const {
  int bytes = 0;
  return ioctl(inner_.get(), FIONREAD, &bytes) != 0 || bytes == 0;
}

std::int64_t Relay::bytes_given() const {
  const std::lock_guard lock(mutex_);
  int unread = 0;
  ioctl(inner_.get(), FIONREAD, &unread);
  return bytes_read_ + unread;
}

std::int64_t Relay::bytes_taken() const {
  const std::int64_t written = bytes_written_;
  int under_way = 0;
  ioctl(peer_.get(), SIOCOUTQ, &under_way);
  return written - under_way;
}

/// Passes bytes on until either side ends. They go through a pipe by reference: copying them in and out would
/// make this thread the slowest part of a GPU's run.
void Relay::splice_all() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    spdlog::warn("cannot serve a subscriber: {}", errno_text());
    return;
  }
  const FileDescriptor outlet(ends[0]);
  const FileDescriptor inlet(ends[1]);
  fcntl(inlet.get(), F_SETPIPE_SZ, kOutwardBufferBytes);  // If this is refused, a smaller pipe does too.

  sigset_t broken_pipe;  // splice has no MSG_NOSIGNAL.
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  const auto move = [](const FileDescriptor& source, const FileDescriptor& target, std::size_t bytes) {
    return TEMP_FAILURE_RETRY(splice(source.get(), nullptr, target.get(), nullptr, bytes, 0));
  };
  const auto fill_pipe = [&] {
    pollfd readable{inner_.get(), POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(&readable, 1, -1));
    const std::lock_guard lock(mutex_);
    const ssize_t count = move(inner_, inlet, kOutwardBufferBytes);
    bytes_read_ += std::max<ssize_t>(count, 0);
    return count;
  };
  for (ssize_t held = 0; (held = fill_pipe()) > 0;) {
    for (ssize_t sent = 0; held > 0; held -= sent) {
      sent = move(outlet, peer_, held);
      if (sent <= 0) {
        return;
      }
      bytes_written_ += sent;
    }
  }
}

void Relay::pass_outward() {
  splice_all();

  // A subscriber with a full queue discards what it has not read when an ipc connection closes, and the
  // kernel gives up on a closed tcp connection that makes no progress. No event tells when all is taken.
  while (has_bytes_under_way(peer_)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  shutdown(peer_.get(), SHUT_RDWR);
  has_ended_ = true;
}

void Relay::pass_inward() {
  std::vector<std::byte> buffer(kInwardBufferBytes);
  auto bytes = receive(peer_, buffer);
  // libzmq would take any other start, such as a browser's, for ZMTP 1.0, and subscribe it to everything.
  if (!bytes.empty() && bytes.front() == kStartOfGreeting) {
    for (; !bytes.empty(); bytes = receive(peer_, buffer)) {
      send_all(inner_, bytes);  // If libzmq has hung up, its last bytes must still go out.
    }
  }
  shutdown(peer_.get(), SHUT_RDWR);
  shutdown(inner_.get(), SHUT_RDWR);
}

}  // namespace skysift
