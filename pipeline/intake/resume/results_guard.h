#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "pipeline/intake/resume/earlier_results.h"
#include "pipeline/intake/resume/ledger.h"

namespace skysift {

/// Watches the end of an input that was just granted, and sets aside each sink's earlier results if the
/// input no longer gives all that they were made from. That catches losses which leave no sign in its size or
/// samples. Thread-safe.
class ResultsGuard {
 public:
  ResultsGuard(const Input& input, Claim claim, EarlierResults& earlier_results, Ledger& ledger,
               std::stop_token stop);

  /// An EndHandler.
  void operator()(const Graph::Sink& sink, const Reading& now) const;

 private:
  [[nodiscard]] bool loses_results(const std::string& sink, const Reading& now) const;

  bool is_video_;
  Claim claim_;
  std::set<std::string> sinks_at_stake_;
  EarlierResults& earlier_results_;
  Ledger& ledger_;
  std::stop_token stop_;
};

}  // namespace skysift
