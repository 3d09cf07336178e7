#include "pipeline/sources/reader.h"

namespace skysift {

void read_stream(const SourceSpec& /*camera*/, const ReadContext& /*context*/, StreamReceiver& receiver,
                 const std::stop_token& /*stop*/) {
  receiver.disconnected("streams are not supported");
}

}  // namespace skysift
