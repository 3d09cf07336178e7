#include "app/http/local_client.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace skysift::http {
namespace {

int port_told_by(int (*ask)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_in6 address{};  // An IPv4 address has its port in the same place.
  socklen_t length = sizeof address;
  return ask(socket, reinterpret_cast<sockaddr*>(&address), &length) == 0 ? ntohs(address.sin6_port) : 0;
}

/// The user of each open socket that has these ports, from the kernel's tables.
std::vector<std::string> owners_of(Ports connection) {
  enum Column { kLocal = 1, kRemote = 2, kUser = 7, kInode = 9 };
  const std::string client = fmt::format(":{:04X}", connection.client);
  const std::string server = fmt::format(":{:04X}", connection.server);
  std::vector<std::string> owners;
  for (const char* path : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      if (line.find(client) == std::string::npos) {
        continue;
      }
      std::istringstream words(line);
      const std::vector<std::string> row(std::istream_iterator<std::string>(words), {});
      // A socket that has been closed has no inode, and is listed as root's.
      if (row.size() > kInode && row[kLocal].ends_with(client) && row[kRemote].ends_with(server) &&
          row[kInode] != "0") {
        owners.push_back(row[kUser]);
      }
    }
  }
  return owners;
}

}  // namespace

Ports ports_of(int socket) {
  return {port_told_by(getpeername, socket), port_told_by(getsockname, socket)};
}

bool is_own_users(Ports connection) {
  // Connections from several addresses can have the same ports, so all of those must pass.
  const std::vector<std::string> owners = owners_of(connection);
  const std::string own = std::to_string(geteuid());
  return !owners.empty() &&
         std::ranges::all_of(owners, [&](const std::string& user) { return user == own || user == "0"; });
}

}  // namespace skysift::http
