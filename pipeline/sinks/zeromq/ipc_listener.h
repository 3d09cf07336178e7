#pragma once

#include <sys/types.h>

#include <string>

#include "pipeline/sinks/file_descriptor.h"

namespace skysift {

/// Listens at an ipc path, in place of libzmq, which would delete whatever is there and leave its own
/// socket file behind. Only a socket that nobody listens on is replaced. The destructor removes the file.
class IpcListener {
 public:
  /// A path that begins with `@` is in the abstract namespace. Throws Error with the cause alone.
  explicit IpcListener(std::string path);
  IpcListener(const IpcListener&) = delete;
  IpcListener& operator=(const IpcListener&) = delete;
  ~IpcListener();

  /// Hands over the listening socket, for ZMQ_USE_FD.
  int release_socket() { return socket_.release(); }

 private:
  std::string path_;
  FileDescriptor socket_;
  ino_t inode_ = 0;  ///< Of our socket file; 0 if there is none.
};

}  // namespace skysift
