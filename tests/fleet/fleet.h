#ifndef HIPVET_TESTS_FLEET_FLEET_H_
#define HIPVET_TESTS_FLEET_FLEET_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/files/descriptor.h"
#include "hipvet/v1/report.pb.h"
#include "hipvet/v1/store.pb.h"
#include "tests/support/daemon.h"
#include "tests/support/process.h"
#include "tests/support/test_pki.h"

namespace hipvet::test {

using Words = std::vector<std::string>;
Words operator+(Words first, const Words& second);

// Cheap scenarios. The first passes in spite of the faults `crash` and `hang`.
inline constexpr char kPassing[] = "device/set_get";
inline constexpr char kCopying[] = "memcpy/round_trip";

// How hipvet ended, with its JSON report.
struct Answer : Finished {
  v1::Report report;

  // The names of the hosts with this verdict, as in "a b".
  std::string Hosts(v1::Verdict verdict) const;
  // The same for the hosts that have a finding of this kind.
  std::string With(std::string_view kind) const;
};

// A test with named hosts on loopback, an inventory of them, and a client with its own state.
class FleetTest : public ::testing::Test {
 protected:
  ~FleetTest() override;

  // A real daemon on the simulator.
  Daemon& Add(const std::string& name, const Words& flags = {}, const std::string& tls_dir = "");
  // Starts a stopped one again, with these flags in place of the earlier ones.
  static void Restart(Daemon& daemon, const Words& flags = {});
  // A port that refuses connections, and one that accepts them and says nothing.
  void AddAbsent(const std::string& name) { AddSocket(name, false); }
  void AddSilent(const std::string& name) { AddSocket(name, true); }
  void AddAddress(const std::string& name, const std::string& address);

  // `--inventory FILE`.
  Words Inventory() const;
  Command Hipvet(const Words& arguments) const;
  Finished Call(const Words& arguments) const { return RunToEnd(Hipvet(arguments)); }
  // With `--json`.
  Answer Ask(const Words& arguments);
  // `hipvet run` of the whole inventory.
  Words RunOf(const Words& arguments) const;
  Answer Vet(const Words& arguments) { return Ask(RunOf(arguments)); }

  // Reads a JSON report or an event stream in `files_`.
  Answer Read(Finished finished, const std::string& name) const;
  std::vector<v1::StreamLine> Events(const std::string& name) const;
  // Whether so many hosts came to have started, by an event stream in `files_`.
  [[nodiscard]] bool WaitUntilStarted(const std::string& name, int hosts) const;

  TempDir files_;
  TestPki pki_;
  Words environment_;

 private:
  void AddSocket(const std::string& name, bool listening);

  std::string inventory_;
  std::vector<std::unique_ptr<Daemon>> daemons_;
  std::vector<Descriptor> sockets_;
  int reports_ = 0;
};

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_FLEET_FLEET_H_
