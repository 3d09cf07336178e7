#include "pipeline/sources/rtsp/dial.h"

#include <fmt/format.h>
#include <poll.h>

#include <vector>

#include "pipeline/core/error.h"

namespace skysift::rtsp {
namespace {

/// Milliseconds before the next address is called as well, and before a stop is noticed.
constexpr int kHeadStart = 100;

class Dialer {
 public:
  Dialer(const std::string& host, const std::stop_token& stop) {
    const Owned<GCancellable> cancellable(g_cancellable_new());
    const std::stop_callback cancel(stop, [&] { g_cancellable_cancel(cancellable.get()); });
    GError* raised = nullptr;
    if (const Owned<GSocketConnectable> name{g_network_address_parse(host.c_str(), kDefaultPort, &raised)}) {
      const Owned<GSocketAddressEnumerator> list(g_socket_connectable_enumerate(name.get()));
      while (GSocketAddress* next =
                 g_socket_address_enumerator_next(list.get(), cancellable.get(), &raised)) {
        addresses_.emplace(addresses_.begin(), next);
      }
    }
    note(raised);
  }

  [[nodiscard]] bool has_hope() const { return !addresses_.empty() || !calls_.empty(); }
  /// Of the last failure.
  [[nodiscard]] const std::string& cause() const { return cause_; }

  void call_next_address() {
    if (addresses_.empty()) {
      return;
    }
    const Owned<GSocketAddress> address = std::move(addresses_.back());
    addresses_.pop_back();
    GError* raised = nullptr;
    Owned<GSocket> socket(g_socket_new(g_socket_address_get_family(address.get()), G_SOCKET_TYPE_STREAM,
                                       G_SOCKET_PROTOCOL_TCP, &raised));
    if (socket) {
      g_socket_set_blocking(socket.get(), FALSE);
      if (g_socket_connect(socket.get(), address.get(), nullptr, &raised) != FALSE ||
          g_error_matches(raised, G_IO_ERROR, G_IO_ERROR_PENDING) != FALSE) {
        g_clear_error(&raised);
        calls_.push_back(std::move(socket));
      }
    }
    note(raised);
  }

  /// Null if no call is answered in a short while.
  Owned<GSocket> await_answer() {
    std::vector<pollfd> sockets;
    for (const Owned<GSocket>& call : calls_) {
      sockets.push_back({g_socket_get_fd(call.get()), POLLOUT, 0});
    }
    ::poll(sockets.data(), sockets.size(), sockets.empty() ? 0 : kHeadStart);
    for (std::size_t i = 0; i < sockets.size(); ++i) {
      if (sockets[i].revents != 0) {
        Owned<GSocket> socket = std::move(calls_[i]);
        GError* raised = nullptr;
        if (g_socket_check_connect_result(socket.get(), &raised) != FALSE) {
          return socket;
        }
        note(raised);
      }
    }
    std::erase(calls_, nullptr);
    return nullptr;
  }

 private:
  void note(GError* raised) {
    if (const Owned<GError> error{raised}) {
      const std::string_view text = error->message;  // "What was tried: cause".
      const std::size_t colon = text.rfind(": ");
      cause_ = colon == std::string_view::npos ? text : text.substr(colon + 2);
    }
  }

  std::vector<Owned<GSocketAddress>> addresses_;  ///< Yet to be called, the preferred one last.
  std::vector<Owned<GSocket>> calls_;
  std::string cause_ = "no answer";
};

}  // namespace

Owned<GSocket> dial(const std::string& host, const std::stop_token& stop) {
  Dialer dialer(host, stop);
  while (dialer.has_hope() && !stop.stop_requested()) {
    dialer.call_next_address();
    if (Owned<GSocket> socket = dialer.await_answer()) {
      return socket;
    }
  }
  throw Error(fmt::format("cannot connect to {}: {}", host, dialer.cause()));
}

}  // namespace skysift::rtsp
