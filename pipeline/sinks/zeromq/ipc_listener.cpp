#include "pipeline/sinks/zeromq/ipc_listener.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <thread>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

class UnixAddress {
 public:
  explicit UnixAddress(const std::string& path) {
    address_.sun_family = AF_UNIX;
    length_ = offsetof(sockaddr_un, sun_path) + path.copy(address_.sun_path, sizeof address_.sun_path - 1);
    if (path.starts_with('@')) {
      address_.sun_path[0] = '\0';
    }
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t length() const { return length_; }

 private:
  sockaddr_un address_{};
  socklen_t length_ = 0;
};

FileDescriptor make_socket() {
  FileDescriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!made) {
    throw Error(errno_text());
  }
  return made;
}

/// Keeps two publishers that start together from taking each other's new socket for a stale one.
/// They hold the lock for a moment only, so one that lasts is some other program's and is passed over.
FileDescriptor lock_folder_of(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path() / ".";
  FileDescriptor folder(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  constexpr int kAttempts = 50;
  for (int attempt = 0; folder && attempt < kAttempts; ++attempt) {
    if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return folder;
}

void remove_if_stale(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    return;
  }
  if (!S_ISSOCK(status.st_mode)) {
    throw Error("the path exists and is not a socket");
  }
  const UnixAddress address(path);
  const FileDescriptor probe = make_socket();
  if (connect(probe.get(), address.get(), address.length()) != 0 && errno == ECONNREFUSED) {
    unlink(path.c_str());
  }
}

ino_t inode_of(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

IpcListener::IpcListener(std::string path) : path_(std::move(path)), socket_(make_socket()) {
  const bool is_file = !path_.starts_with('@');
  FileDescriptor lock;
  if (is_file) {
    lock = lock_folder_of(path_);
    remove_if_stale(path_);
  }
  const UnixAddress address(path_);
  if (bind(socket_.get(), address.get(), address.length()) != 0 || listen(socket_.get(), SOMAXCONN) != 0) {
    throw Error(errno_text());
  }
  inode_ = is_file ? inode_of(path_) : 0;
}

IpcListener::~IpcListener() {
  if (inode_ != 0 && inode_of(path_) == inode_) {
    unlink(path_.c_str());
  }
}

void widen_ipc_buffer(int connection) {
  constexpr int kBytes = 1 << 20;
  setsockopt(connection, SOL_SOCKET, SO_SNDBUF, &kBytes, sizeof kBytes);
}

pid_t process_behind(const FileDescriptor& connection) {
  ucred credentials{};
  socklen_t length = sizeof credentials;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &length) == 0 ? credentials.pid
                                                                                           : 0;
}

}  // namespace skysift
