#pragma once

#include <vector>
#include <zmq.hpp>

#include "pipeline/text/sparse_log.h"
#include "pipeline/wire/curve_key.h"

namespace skysift {

/// Answers libzmq's question whether a CURVE client may connect (ZAP), for all sockets of a context.
/// Without it libzmq lets everybody in, so it must outlive their connections.
class KeyChecker {
 public:
  /// With no keys, any is allowed.
  KeyChecker(zmq::context_t& context, std::vector<CurveKey> allowed);

  /// Is readable while there are questions.
  zmq::socket_ref socket() { return socket_; }
  /// Does not wait.
  void answer();

 private:
  bool admit(const zmq::message_t& credentials);

  std::vector<CurveKey> allowed_;
  zmq::socket_t socket_;
  SparseLog refusals_;
};

}  // namespace skysift
