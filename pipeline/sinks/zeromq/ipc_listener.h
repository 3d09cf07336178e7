#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include "pipeline/storage/file_descriptor.h"

namespace skysift {

/// Listens at an ipc path. Only a socket that nobody listens on is replaced. The destructor removes the file.
class IpcListener {
 public:
  /// A path that begins with `@` is in the abstract namespace. Throws Error with the cause alone.
  explicit IpcListener(std::string path);
  IpcListener(const IpcListener&) = delete;
  IpcListener& operator=(const IpcListener&) = delete;
  ~IpcListener();

  FileDescriptor take_socket() { return std::move(socket_); }

 private:
  std::string path_;
  FileDescriptor socket_;
  ino_t inode_ = 0;  ///< Of our socket file; 0 if there is none.
};

/// Lets an ipc connection hold a whole message of features, as far as `net.core.wmem_max` allows, so that its
/// writer need not wait for the reader several times within each.
void widen_ipc_buffer(int connection);

/// The process at the other end of an ipc connection; 0 if that cannot be told.
pid_t process_behind(const FileDescriptor& connection);

}  // namespace skysift
