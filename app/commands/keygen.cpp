#include "app/commands/keygen.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cctype>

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

/// Graphs and shells would take a `$` for a variable, and YAML and command lines a sign at either end for
/// syntax.
bool is_easy_to_paste(const CurveKey& key) {
  const auto is_plain = [](unsigned char character) { return std::isalnum(character) != 0; };
  const std::string& text = key.text();
  return is_plain(text.front()) && is_plain(text.back()) && text.find('$') == std::string::npos;
}

}  // namespace

void write_key_pair(const std::string& name) {
  CurveKey secret = CurveKey::make_secret();
  while (!is_easy_to_paste(secret) || !is_easy_to_paste(secret.public_key())) {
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
