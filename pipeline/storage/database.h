#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace skysift {

/// An SQLite database, for one thread at a time. Throws Error with the file and the cause.
///
/// After `stop`, the waits for other processes end once one of them has lasted a second.
class Database {
 public:
  /// NaN and a blob without bytes are stored as NULL.
  using Argument = std::variant<std::int64_t, double, std::string_view, std::span<const std::byte>>;
  /// A blob's bytes, or else the value as text. NULL is empty.
  using Row = std::vector<std::string>;

  /// A kind of state file. Its header has the first two, as `application_id` and `user_version`.
  struct Format {
    std::int32_t id = 0;
    int version = 0;
    int page_bytes = 0;
    std::span<const char* const> schema;
  };

  /// Opens or makes a state file, which is shared with other processes and safe from a power cut. One of
  /// another kind or of a later version is refused unchanged. With an empty path, it goes with the object.
  Database(std::filesystem::path path, std::stop_token stop, const Format& format);
  /// Opens a file for other programs, which must exist. Its settings are left as they are.
  Database(std::filesystem::path path, std::stop_token stop);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  /// Makes an empty file, unless there is one. Unlike SQLite, it leaves the permissions to the umask alone.
  static void create(const std::filesystem::path& path);

  /// Runs one statement, which is compiled only the first time.
  std::vector<Row> run(const std::string& sql, std::initializer_list<Argument> arguments = {});

  /// Fills `start` with a blob's first bytes, without the copies that `run` makes of all. Returns false if
  /// there is no such blob, or it has not just `bytes` bytes.
  bool read_blob(const char* table, const char* column, std::int64_t row, std::size_t bytes,
                 std::span<std::byte> start);

  /// Runs `work` while no other process can write. If it throws, nothing has changed. A state file that a
  /// later version has converted meanwhile is refused, so all changes to one belong in here.
  void transact(const std::function<void()>& work);

  /// Whether the file has been deleted or replaced since it was opened.
  [[nodiscard]] bool has_moved() const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void connect();
  bool is_new_state();
  bool wait_for_lock(int attempts);
  sqlite3_stmt* compile(const std::string& sql);
  Row read_row(sqlite3_stmt* statement) const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::stop_token stop_;
  const Format* format_ = nullptr;  ///< Of a state file. It must outlive the object.
  std::chrono::steady_clock::time_point locked_since_;
  bool gave_up_ = false;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

/// The values of a vector or an array, as an argument.
template <class Values>
std::span<const std::byte> as_blob(const Values& values) {
  return std::as_bytes(std::span(values));
}

/// The way back from `as_blob`.
template <class T>
std::vector<T> values_in(const std::string& blob) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::vector<T> values(blob.size() / sizeof(T));
  std::copy_n(blob.data(), values.size() * sizeof(T), reinterpret_cast<char*>(values.data()));
  return values;
}

/// SQLite's integers are signed. These take a number there and back with all of its bits.
inline std::int64_t as_signed(std::uint64_t number) {
  return static_cast<std::int64_t>(number);
}
inline std::uint64_t as_unsigned(const std::string& value) {
  return static_cast<std::uint64_t>(std::stoll(value));
}

}  // namespace skysift
