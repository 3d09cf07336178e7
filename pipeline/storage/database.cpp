#include "pipeline/storage/database.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

/// Other processes hold the database for milliseconds, so only a frozen one takes this long.
constexpr std::chrono::seconds kPatience{60};
constexpr std::chrono::seconds kPatienceAfterStop{1};
constexpr int kLongestPauseMilliseconds = 20;

/// Returns SQLite's result.
int bind(sqlite3_stmt* statement, int index, const Database::Argument& argument) {
  if (const auto* text = std::get_if<std::string_view>(&argument)) {
    return sqlite3_bind_text64(statement, index, text->empty() ? "" : text->data(), text->size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  if (const auto* blob = std::get_if<std::span<const std::byte>>(&argument)) {
    return sqlite3_bind_blob64(statement, index, blob->empty() ? nullptr : blob->data(), blob->size(),
                               SQLITE_STATIC);
  }
  if (const auto* number = std::get_if<double>(&argument)) {
    return sqlite3_bind_double(statement, index, *number);
  }
  return sqlite3_bind_int64(statement, index, std::get<std::int64_t>(argument));
}

/// The arguments are bound without a copy, so a statement must not keep them.
void rewind_statement(sqlite3_stmt* statement) {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

}  // namespace

void Database::Close::operator()(sqlite3* connection) const {
  sqlite3_close(connection);
}

void Database::Close::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Database::Database(std::filesystem::path path, std::stop_token stop)
    : path_(std::move(path)), stop_(std::move(stop)) {
  connect();
}

Database::Database(std::filesystem::path path, std::stop_token stop, const Format& format)
    : path_(std::move(path)), stop_(std::move(stop)), format_(&format) {
  if (!path_.empty()) {
    create(path_);
  }
  connect();
  if (is_new_state()) {  // This comes first, since setting the journal's mode can change a file.
    run(fmt::format("PRAGMA page_size = {}", format.page_bytes));
  }
  // A write-ahead log would need fewer syncs, but does not work between the hosts that share a mount.
  run("PRAGMA journal_mode = PERSIST");
  run("PRAGMA journal_size_limit = 1048576");
  run("PRAGMA synchronous = FULL");
  run("PRAGMA cache_size = -128");  // KiB. The system caches the file anyway.
  transact([&] {
    if (is_new_state()) {
      for (const char* statement : format.schema) {
        run(statement);
      }
      run(fmt::format("PRAGMA application_id = {}", format.id));
      run(fmt::format("PRAGMA user_version = {}", format.version));
    }
  });
}

void Database::create(const std::filesystem::path& path) {
  // Closing a file drops the locks that SQLite holds on it, so one that exists is not opened.
  if (const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); file >= 0) {
    close(file);
  } else if (const std::error_code error(errno, std::generic_category()); error != std::errc::file_exists) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), error.message()));
  }
}

void Database::connect() {
  // A relative path that begins with "file:" would be taken for a URI.
  const std::string name = path_.empty() ? path_ : std::filesystem::absolute(path_);
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  connection_.reset(connection);
  if (result != SQLITE_OK) {
    fail();
  }
  const auto on_busy = [](void* self, int attempts) {
    return static_cast<Database*>(self)->wait_for_lock(attempts) ? 1 : 0;
  };
  sqlite3_busy_handler(connection, on_busy, this);
}

/// Whether the state file is empty. Throws unless it is that, or of the format.
bool Database::is_new_state() {
  const Row header = run("SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                         " FROM pragma_application_id, pragma_user_version")
                         .at(0);
  if (header == Row{"0", "0", "0"}) {
    return true;
  }
  const int version = std::stoi(header[1]);
  if (std::stoi(header[0]) != format_->id || version < 1) {
    throw Error(fmt::format("{} is not skysift's; move it, or choose another --out", path_.string()));
  }
  if (version > format_->version) {
    throw Error(
        fmt::format("{} is of a newer skysift: it has format {}, and this one reads up to {}; "
                    "upgrade, or choose another --out",
                    path_.string(), version, format_->version));
  }
  return false;
}

/// Returns whether to try again.
bool Database::wait_for_lock(int attempts) {
  const auto now = std::chrono::steady_clock::now();
  if (attempts == 0) {
    locked_since_ = now;
  }
  gave_up_ |= stop_.stop_requested() && now - locked_since_ > kPatienceAfterStop;
  if (gave_up_ || now - locked_since_ > kPatience) {
    return false;
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(std::min(attempts + 1, kLongestPauseMilliseconds)));
  return true;
}

sqlite3_stmt* Database::compile(const std::string& sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* compiled = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &compiled, nullptr) != SQLITE_OK) {
      fail();
    }
    statement.reset(compiled);
  }
  return statement.get();
}

Database::Row Database::read_row(sqlite3_stmt* statement) const {
  Row row;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
    if (bytes != nullptr) {
      row.emplace_back(bytes, sqlite3_column_bytes(statement, column));
    } else if (sqlite3_errcode(connection_.get()) == SQLITE_NOMEM) {
      fail();
    } else {
      row.emplace_back();
    }
  }
  return row;
}

std::vector<Database::Row> Database::run(const std::string& sql, std::initializer_list<Argument> arguments) {
  const std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> statement(compile(sql), rewind_statement);
  for (int index = 1; const Argument& argument : arguments) {
    if (bind(statement.get(), index++, argument) != SQLITE_OK) {
      fail();
    }
  }
  std::vector<Row> rows;
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
    rows.push_back(read_row(statement.get()));
  }
  if (result != SQLITE_DONE) {
    fail();
  }
  return rows;
}

bool Database::read_blob(const char* table, const char* column, std::int64_t row, std::size_t bytes,
                         std::span<std::byte> start) {
  sqlite3_blob* opened = nullptr;
  const int result = sqlite3_blob_open(connection_.get(), "main", table, column, row, /*flags=*/0, &opened);
  const std::unique_ptr<sqlite3_blob, decltype(&sqlite3_blob_close)> blob(opened, sqlite3_blob_close);
  if (result == SQLITE_ERROR ||
      (result == SQLITE_OK && std::cmp_not_equal(sqlite3_blob_bytes(opened), bytes))) {
    return false;
  }
  if (result != SQLITE_OK ||
      sqlite3_blob_read(opened, start.data(), static_cast<int>(start.size()), 0) != SQLITE_OK) {
    fail();
  }
  return true;
}

void Database::transact(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    if (format_ != nullptr) {
      is_new_state();
    }
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

bool Database::has_moved() const {
  int moved = 0;
  if (!path_.empty()) {
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  }
  return moved != 0;
}

void Database::fail() const {
  const int code = sqlite3_errcode(connection_.get());
  const int system_error = sqlite3_system_errno(connection_.get());
  std::string cause = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    cause += "; delete it to start afresh";
  } else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error != 0) {
    cause += fmt::format(" ({})", std::generic_category().message(system_error));  // A quota, say.
  }
  throw Error(fmt::format("cannot {} {}: {}", format_ != nullptr ? "keep the state in" : "use",
                          path_.empty() ? "a temporary file" : path_.string(), cause));
}

}  // namespace skysift
