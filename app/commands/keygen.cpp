#include "app/commands/keygen.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "pipeline/core/error.h"
#include "pipeline/storage/file_descriptor.h"
#include "pipeline/text/describe.h"
#include "pipeline/wire/curve_key.h"

namespace skysift {
namespace {

void write_new_file(const std::string& path, const CurveKey& key, mode_t mode) {
  const auto failure = [&](int number) {
    return Error(fmt::format("cannot write {}: {}", path, errno_text(number)));
  };
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) {
    throw failure(errno);
  }
  const std::string line = key.text() + '\n';
  errno = ENOSPC;  // A short write sets none.
  if (write(file.get(), line.data(), line.size()) != std::ssize(line) || fsync(file.get()) != 0) {
    const int number = errno;
    unlink(path.c_str());
    throw failure(number);
  }
}

/// Graphs and shells would take a `$` for a variable, and command lines a leading `-` for an option.
bool is_easy_to_quote(const CurveKey& key) {
  return key.text().find('$') == std::string::npos && !key.text().starts_with('-');
}

}  // namespace

void write_key_pair(const std::string& name) {
  CurveKey secret = CurveKey::make_secret();
  while (!is_easy_to_quote(secret.public_key())) {
    secret = CurveKey::make_secret();
  }
  const std::string secret_path = name + ".key";
  const std::string public_path = name + ".pub";
  write_new_file(secret_path, secret, 0600);
  try {
    write_new_file(public_path, secret.public_key(), 0644);
  } catch (const Error&) {
    unlink(secret_path.c_str());
    throw;
  }
  spdlog::info("wrote the secret key to {}, and the public key to {}", secret_path, public_path);
  fmt::print("{}\n", secret.public_key().text());
}

}  // namespace skysift
