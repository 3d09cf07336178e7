#pragma once

namespace skysift::http {

/// The ports of a TCP connection.
struct Ports {
  int client = 0;
  int server = 0;
};

/// Those of an accepted socket; 0 where they cannot be told.
Ports ports_of(int socket);

/// Whether the client's end of a connection on loopback belongs to this process's user, or to root.
bool is_own_users(Ports connection);

}  // namespace skysift::http
