#pragma once

namespace skysift {

/// For a Sink whose messages may reach nobody, although none of its calls fails.
class Receipts {
 public:
  virtual ~Receipts() = default;

  /// Waits while messages of the file whose `end` came last are under way, and returns whether anyone has
  /// taken them. Call it on the files' thread.
  virtual bool await_last_file_taken() = 0;
};

}  // namespace skysift
